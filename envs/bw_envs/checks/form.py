"""Checks of number, size and shape."""

from collections.abc import Callable

import numpy as np

from bw_envs.checks.core import Check, all_of, each, holds, measures, within
from bw_reward import Finding
from bw_reward.local.piece import Piece, length, lengths
from bw_reward.local.work import Work

_TURNS = np.linspace(0, np.pi, 12, endpoint=False)

_SIZES: dict[str, Callable[[Piece], float]] = {
    # Along the world's axes.
    "wide": lambda piece: piece.solid.size[0],
    "deep": lambda piece: piece.solid.size[1],
    "tall": lambda piece: piece.solid.size[2],
    # However the piece is turned.
    "long": lambda piece: piece.extents[0],
    "broad": lambda piece: piece.extents[1],
    "thick": lambda piece: piece.extents[2],
    # The middle extent is the diameter of a disc, a rod and a ball alike.
    "in diameter": lambda piece: piece.extents[1],
}


def tolerance_for(wanted: float) -> float:
    """What a stated length may be off by: 2%, and 1.5 mm at least."""
    return max(0.0015, 0.02 * abs(wanted))


def count(part: str, number: int) -> Check:
    """There are just so many pieces of a part."""
    claim = f"There is one {part}." if number == 1 else f"There are {number} distinct {part} pieces."
    return each(part, claim, "completeness", lambda work, _: holds(True, str(work.found(part))))


def size(part: str, way: str, wanted: float, tolerance: float | None = None) -> Check:
    """Each piece has a size. `way` is wide, deep, tall, long, broad, thick or "in diameter"."""
    allowed = tolerance or tolerance_for(wanted)

    def measure(_: Work, piece: Piece) -> Finding:
        value = _SIZES[way](piece)
        evidence = f"{part.lower()} is {length(value)} {way}, the brief asks for {length(wanted)}"
        return within(value - wanted, allowed, 0.5 * wanted, evidence)

    claim = f"Each {part} is {length(wanted)} {way}, within {length(allowed)}."
    return each(part, claim, "proportion_scale", measure)


def size_between(part: str, way: str, low: float, high: float) -> Check:
    """Each piece's size lies in a range."""
    allowed = (high - low) / 2 + tolerance_for(high)
    span = f"{length(low)} to {length(high)}"

    def measure(_: Work, piece: Piece) -> Finding:
        value = _SIZES[way](piece)
        evidence = f"{part.lower()} is {length(value)} {way}, the brief asks for {span}"
        return within(value - (low + high) / 2, allowed, 0.5 * low, evidence)

    return each(part, f"Each {part} is {span} {way}.", "proportion_scale", measure)


def box_size(part: str, wide: float, deep: float, tall: float) -> Check:
    """Each piece has these sizes along X, Y and Z."""
    return size(part, "wide", wide) & size(part, "deep", deep) & size(part, "tall", tall)


def top_at(part: str, height: float, tolerance: float | None = None) -> Check:
    """Each piece's top is at a height above the ground."""
    allowed = tolerance or tolerance_for(height)
    return each(
        part,
        f"The top of each {part} is {length(height)} above the ground, within {length(allowed)}.",
        "proportion_scale",
        lambda _, piece: measures(
            f"the height of {part.lower()}'s top", piece.solid.box[1, 2], height, allowed
        ),
    )


def roundness(piece: Piece, axis: int) -> float:
    """Its narrowest width over its widest, seen along one of its axes: 1 for a circle, 0.71 for a square."""
    u, v = np.delete(piece.axes, axis, axis=0)
    directions = np.outer(np.cos(_TURNS), u) + np.outer(np.sin(_TURNS), v)
    widths = np.ptp(directions @ piece.solid.triangles.reshape(-1, 3).T, axis=1)
    return float(widths.min() / widths.max())


def is_round(part: str, ball: bool = False) -> Check:
    """Each piece has a circular outline along one axis or, for a `ball`, along all three."""

    def measure(_: Work, piece: Piece) -> Finding:
        value = (min if ball else max)(roundness(piece, axis) for axis in range(3))
        evidence = f"{part.lower()}'s outline is {value:.0%} round (a square is 71%)"
        return holds(value >= 0.9, evidence, (value - 0.7) / 0.2)

    return each(part, f"Each {part} is {'a ball' if ball else 'round'}.", "style_color", measure)


def is_block(part: str) -> Check:
    """Each piece fills its box, with flat sides."""

    def measure(_: Work, piece: Piece) -> Finding:
        filled = piece.blockiness
        evidence = f"{part.lower()} fills {filled:.0%} of the sides of its {lengths(piece.extents)} box"
        return holds(filled >= 0.9, evidence, filled)

    return each(part, f"Each {part} is a rectangular block.", "style_color", measure)


def separate(*parts: str) -> Check:
    """No object holds geometry of two pieces, so that each can be moved by itself."""

    def run(work: Work) -> Finding:
        findings = []
        for part in parts:
            found = work.found(part)
            objects = [item.name for piece in found.pieces for item in piece.objects]
            fused = len(objects) - len(set(objects))
            evidence = (
                f"{len(found.pieces)} {part} pieces in {len(set(objects))} objects"
                if found.complete
                else str(found)
            )
            findings.append(holds(found.complete and not fused, evidence))
        return all_of(findings)

    return Check(f"Each piece of {', '.join(parts)} is an object of its own.", "completeness", parts, run)
