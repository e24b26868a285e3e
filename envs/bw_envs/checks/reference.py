"""Checks against the hidden target: what a reference shows, and what a modification must leave alone."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageFilter

from blender_server.geometry.model import Surface, enclose
from blender_server.geometry.raster import Drawable, rasterize
from blender_server.geometry.solid import Solid
from blender_server.geometry.view import DIRECTIONS, fit
from bw_envs.checks.core import Check, all_of, each, holds, pair_up, pieces, together, within
from bw_envs.references import grid_step
from bw_reward import Finding
from bw_reward.local.piece import Piece, length
from bw_reward.local.work import Work

_EDGES = (("left", "front", "bottom"), ("right", "back", "top"))


def counterpart(work: Work, part: str, piece: Piece) -> Piece:
    """The target's piece that a confirmed piece stands for."""
    own, models = work.found(part).pieces, work.target.pieces[part]
    pairs = dict(pair_up(*(np.array([each.solid.centre for each in side]) for side in (own, models))))
    return models[pairs.get(own.index(piece), 0)]


def like_drawing(part: str, axes: Sequence[int] = (0, 1, 2)) -> Check:
    """Each piece reaches as far as in the drawings along these axes, to half a square of their grid."""

    def measure(work: Work, piece: Piece) -> Finding:
        model = counterpart(work, part, piece).solid.box
        off = np.abs(piece.solid.box - model) * np.isin(range(3), axes)
        end, axis = divmod(int(off.argmax()), 3)
        evidence = (
            f"{part.lower()}'s {_EDGES[end][axis]} is at {length(piece.solid.box[end, axis])}, "
            f"the reference has {length(model[end, axis])}"
        )
        return within(off.max(), grid_step(work.target.span) / 2, 0.25 * work.target.span, evidence)

    claim = f"Each {part} has the size and the place that the reference shows, to half a grid square."
    return each(part, claim, "proportion_scale", measure)


def outline_like_drawing(*parts: str) -> Check:
    """The parts' outlines from the front and from the side are those of the drawings."""

    def measure(work: Work) -> Finding:
        own, models = pieces(work, *parts), [piece for part in parts for piece in work.target.pieces[part]]
        box = enclose([piece.solid.box for piece in own + models])
        drawn = [Drawable(piece.solid.part for piece in side) for side in (own, models)]
        findings = []
        for side in ("front", "right"):
            view = fit(box, *DIRECTIONS[side], orthographic=True)
            # Three pixels are a third of a grid square, which is as finely as a drawing can be read.
            size = int(np.clip(18 * view.half_width / grid_step(work.target.span), 16, 400))
            masks = [rasterize([each], view, size).instance >= 0 for each in drawn]
            grown = [
                np.array(Image.fromarray(np.uint8(mask)).filter(ImageFilter.MaxFilter(7))) > 0
                for mask in masks
            ]
            wrong = (masks[0] & ~grown[1]) | (masks[1] & ~grown[0])
            share = wrong.sum() / max((masks[0] | masks[1]).sum(), 1)
            findings.append(within(share, 0.03, 0.4, f"{share:.0%} of the outline from the {side} is off"))
        return all_of(findings)

    return together(
        parts, f"The outline of {', '.join(parts)} matches both drawings.", "scene_fidelity", measure
    )


def unchanged(part: str, material: bool = True) -> Check:
    """Each piece has the shape, the place and, unless told otherwise, the material that it was given."""

    def measure(work: Work, piece: Piece) -> Finding:
        model = counterpart(work, part, piece)
        far = 0.2 * work.target.span
        moved = max(
            float(one.solid.distances(two.samples[0], far).max())
            for one, two in ((piece, model), (model, piece))
        )
        findings = [within(moved, 0.001, far, f"{part.lower()}'s surface has moved by {length(moved)}")]
        if material:
            mine, given = _mean_look(piece.solid), _mean_look(model.solid)
            same = bool(np.abs(mine - given).max() < 0.02)
            findings.append(holds(same, f"its material is {'the same' if same else 'not the one it had'}"))
        return all_of(findings)

    what = "shape, place and material" if material else "shape and place"
    return each(part, f"Each {part} keeps its {what}.", "layout_spatial", measure)


def cleared(what: str, low: Sequence[float], high: Sequence[float], beside: str) -> Check:
    """Nothing is left where something stood, under whatever name. The part `beside` it must still be there."""

    def measure(work: Work) -> Finding:
        whole = Solid.of(work.scene.parts)
        assert whole
        near = ((whole.triangles.max(axis=1) > low) & (whole.triangles.min(axis=1) < high)).all(axis=1)
        return holds(not near.any(), f"{near.sum()} triangles are left where {what} stood")

    return together((beside,), f"Nothing is left of {what}.", "completeness", measure)


def _mean_look(solid: Solid) -> np.ndarray:
    def numbers(surface: Surface) -> tuple[float, ...]:
        return (*surface.color, surface.metallic, surface.roughness, surface.opacity, surface.transmission)

    return np.average(
        np.array([numbers(each) for each in solid.surfaces])[solid.slots], axis=0, weights=solid.areas
    )
