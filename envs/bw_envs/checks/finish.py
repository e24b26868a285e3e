"""Checks of colour and material. They look only at the surface that can be seen."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from blender_server.geometry.model import Surface, to_srgb
from bw_envs.checks.core import Check, each, holds
from bw_envs.looks import Look
from bw_reward import Finding
from bw_reward.local.piece import Piece
from bw_reward.local.work import Work

_SHARE = 0.7  # Trim and fittings in another material are welcome.


def miss(surface: Surface, look: Look) -> float:
    """How far a surface is from what passes for a look: 0 if it does, 1 or more if it is nothing like it."""
    if not surface.name:
        return 1.0
    clear = 1 - surface.opacity * (1 - surface.transmission)
    return max(
        look.miss(to_srgb(np.array(surface.color))),
        (0.7 - surface.metallic if look.metallic else surface.metallic - 0.4) / 0.7,
        (0.4 - clear if look.transmission else clear - 0.35) / 0.5,
        1.0 if look.emission and surface.emission < 0.3 else 0.0,
    )


def describe(surface: Surface) -> str:
    """A surface in a few words."""
    if not surface.name:
        return "without a material"
    color = bytes(np.round(255 * to_srgb(np.array(surface.color))).astype(np.uint8)).hex()
    clear = 1 - surface.opacity * (1 - surface.transmission)
    extras = (f", {clear:.0%} clear" if clear > 0.05 else "") + (
        ", glowing" if surface.emission > 0.3 else ""
    )
    return f"#{color}, metallic {surface.metallic:.1f}{extras}"


def covered_in(
    piece: Piece, part: str, wanted: str, off: Callable[[Surface], float], least: float = _SHARE
) -> Finding:
    """Whether most of what can be seen of a piece has a surface for which `off` is 0."""
    surfaces = Counter(piece.surfaces)
    misses = {surface: max(0.0, off(surface)) for surface in surfaces}
    share = sum(number for surface, number in surfaces.items() if not misses[surface]) / surfaces.total()
    shown = next(surface for surface, _ in surfaces.most_common() if bool(misses[surface]) == (share < least))
    closeness = (
        sum(max(0, 1 - misses[surface]) * number for surface, number in surfaces.items()) / surfaces.total()
    )
    return holds(
        share >= least, f"{part.lower()} is {describe(shown)}, where {wanted} is asked for", closeness
    )


def made_of(part: str, look: Look, share: float = _SHARE) -> Check:
    """A `share` of each piece has a material that passes for a look. Any wood passes for any other."""
    wanted = (
        "wood (brown and not metallic)"
        if look.grain
        else f"metallic {look.name}"
        if look.metallic
        else look.name
    )

    def measure(_: Work, piece: Piece) -> Finding:
        return covered_in(piece, part, wanted, lambda surface: miss(surface, look), share)

    dimension = "lighting_material" if look.metallic or look.transmission or look.emission else "style_color"
    return each(part, f"Each {part} is {wanted}.", dimension, measure)
