"""The eight ratings, each from a measurement. docs/reward.md has the table.

Every measurement is a share of what the task asks for, so a missing part earns nothing and a part that comes
closer never costs anything.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from blender_server.geometry.model import to_srgb
from blender_server.geometry.solid import clusters
from bw_reward.assignment import Criterion
from bw_reward.judge import Rating
from bw_reward.local.lighting import well_lit
from bw_reward.local.piece import Piece
from bw_reward.local.work import Work
from bw_reward.score import DIMENSIONS

_SAMPLED_PIECES = 12


def rate(work: Work, criteria: Sequence[Criterion]) -> dict[str, Rating]:
    """Rates each dimension as 1 + 9 x the mean of its measurements, rounded."""

    def closeness(chosen: Sequence[Criterion]) -> float:
        values = [work.finding(criterion).closeness for criterion in chosen]
        return float(np.average(values, weights=[criterion.weight for criterion in chosen]))

    painted = _over_parts(work, _with_material)
    measured: dict[str, dict[str, float]] = {
        "scene_fidelity": {"closeness on all criteria": closeness(criteria)},
        "physics": {"parts held up": _held_up(work)},
        "realism": {"proxy: parts with a material": painted},
        "lighting_material": {"proxy: parts with a material": painted},
        "completeness": {"parts present": _over_parts(work, lambda part, piece: 1.0)},
    }
    if work.target.polished:
        eased = _against(work, lambda piece: piece.softness)
        measured["realism"]["proxy: visible edges eased"] = _over_parts(work, eased)
        measured["lighting_material"] = {"proxy: parts well lit": _over_parts(work, _against(work, well_lit))}
    # A given scene is complete, lit and standing before any work is done, which must not earn its ratings.
    changes = [criterion for criterion in criteria if not criterion.keeps]
    progress = closeness(changes) ** 2 if len(changes) < len(criteria) else None
    ratings = {}
    for dimension in DIMENSIONS:
        shares = measured.get(dimension, {})
        if own := [criterion for criterion in criteria if criterion.dimension == dimension]:
            shares[f"closeness on {', '.join(criterion.id for criterion in own)}"] = closeness(own)
        elif dimension in _LIKE_TARGET:
            shares["closeness to the target"] = _over_parts(work, partial(_LIKE_TARGET[dimension], work))
        value = float(np.mean(list(shares.values())))
        reason = "; ".join(f"{name} {share:.0%}" for name, share in shares.items())
        if progress is not None:
            value, reason = value * progress, f"{reason}; times {progress:.0%} for progress on the changes"
        ratings[dimension] = Rating(1 + round(9 * value), reason)
    return ratings


def _over_parts(work: Work, measure: Callable[[str, Piece], float]) -> float:
    """The mean over the parts of a measure of their confirmed pieces. Of many pieces a sample is taken."""
    credits = []
    for part in work.parts:
        found = work.found(part)
        values = [measure(part, piece) for piece in _sample(found.pieces)]
        credits.append(found.credit([values[n % len(values)] for n in range(len(found.pieces))]))
    return float(np.mean(credits))


def _sample(pieces: list[Piece]) -> list[Piece]:
    ordered = sorted(pieces, key=lambda piece: tuple(piece.solid.centre.round(3)))
    return ordered[:: len(pieces) // _SAMPLED_PIECES + 1]


def _with_material(_part: str, piece: Piece) -> float:
    return float(np.mean([bool(surface.name) for surface in piece.surfaces]))


def _against(work: Work, measure: Callable[[Piece], float]) -> Callable[[str, Piece], float]:
    """A measure that gives full marks for doing as well as the least of the target's pieces of that part."""
    bars = {
        part: min(measure(piece) for piece in _sample(pieces))
        for part, pieces in work.target.pieces.items()
        if work.found(part).pieces
    }
    return lambda part, piece: min(1.0, (measure(piece) + 0.02) / (0.9 * bars[part] + 0.02))


def _placed(work: Work, part: str, piece: Piece) -> float:
    """1 within 5% of the target's size from one of its pieces, and 0 from 30% on."""
    off = min(np.linalg.norm(piece.solid.centre - model.solid.centre) for model in work.target.pieces[part])
    return float(np.clip(1.2 - 4 * off / work.target.span, 0, 1))


def _sized(work: Work, part: str, piece: Piece) -> float:
    """1 within 10% of the length and breadth of one of the target's pieces, and 0 at twice or half."""
    off = min(
        np.abs(np.log2(piece.extents[:2] / model.extents[:2])).max() for model in work.target.pieces[part]
    )
    return float(np.clip((1 - off) / 0.86, 0, 1))


def _coloured(work: Work, part: str, piece: Piece) -> float:
    """1 within 0.15 of the mean sRGB colour of one of the target's pieces, and 0 from 0.65 on."""
    own, *models = (
        to_srgb(np.mean([s.color for s in each.surfaces], axis=0))
        for each in (piece, *work.target.pieces[part])
    )
    return float(np.clip(1.3 - 2 * np.abs(np.array(models) - own).max(axis=1).min(), 0, 1))


# For a dimension to which none of the task's criteria belongs.
_LIKE_TARGET = {"layout_spatial": _placed, "proportion_scale": _sized, "style_color": _coloured}


def _held_up(work: Work) -> float:
    """The share of pieces that are joined to the ground, where the target's are."""
    models = [piece for pieces in work.target.pieces.values() for piece in pieces]
    tolerance = work.target.contact
    should = _grounded(models, tolerance / 2)
    are = _grounded([piece for part in work.parts for piece in work.found(part).pieces], tolerance)
    return _over_parts(
        work, lambda part, piece: piece in are or not should.issuperset(work.target.pieces[part])
    )


def _grounded(pieces: list[Piece], tolerance: float) -> set[Piece]:
    groups = [[pieces[index] for index in group] for group in clusters([p.solid for p in pieces], tolerance)]
    return {p for group in groups if min(each.solid.box[0, 2] for each in group) <= tolerance for p in group}
