"""Checks of movement. They follow the geometry from frame to frame, whatever drives it."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from bw_envs.checks.core import Check, all_of, each, holds, pieces, together, within
from bw_reward import Finding
from bw_reward.local.piece import Piece, length
from bw_reward.local.work import Work


def at_frame(frame: int, check: Check) -> Check:
    """Another check, at a frame."""
    return Check(
        f"At frame {frame}: {check.claim}",
        check.dimension,
        check.parts,
        lambda work: _labelled(frame, check.run(work.at(frame))),
    )


def timeline(first: int, last: int, *parts: str) -> Check:
    """The scene's frame range is the one asked for, and one of the parts moves in it."""

    def measure(work: Work) -> Finding:
        frames = work.scene.settings["frame_range"]
        moved = max(displacement(work, work.at((first + last) // 2), part) for part in parts)
        return all_of(
            [
                holds(frames == [first, last], f"the scene runs from frame {frames[0]} to {frames[1]}"),
                holds(moved > work.target.contact, f"by its middle the subject has moved {length(moved)}"),
            ]
        )

    return together(parts, f"The animation runs from frame {first} to {last}.", "completeness", measure)


def displacement(before: Work, after: Work, part: str) -> float:
    """How far the corner of a part that moves most has moved. 0 if it is not the same mesh in both."""
    pairs = _same_pieces(before, after, part)
    return max((float(np.abs(a.solid.triangles - b.solid.triangles).max()) for a, b in pairs), default=0.0)


def passes(
    part: str, places: Mapping[int, Sequence[float]], tolerance: float, axes: Sequence[int] = (0, 1, 2)
) -> Check:
    """The one piece's centre is at these places at these frames, along these axes."""

    def run(work: Work) -> Finding:
        findings = []
        for frame, place in places.items():
            if not (found := work.at(frame).found(part)).complete:
                return _labelled(frame, holds(False, str(found)))
            off = float(np.linalg.norm((found.pieces[0].solid.centre - place)[list(axes)]))
            evidence = f"{part.lower()} is {length(off)} from where it should be"
            findings.append(_labelled(frame, within(off, tolerance, 0.3 * work.target.span, evidence)))
        return all_of(findings)

    stops = ", ".join(f"{np.round(place, 3).tolist()} m at frame {frame}" for frame, place in places.items())
    return Check(
        f"{part}'s centre is at {stops}, within {length(tolerance)}.", "layout_spatial", (part,), run
    )


def still(part: str, first: int, last: int, tolerance: float = 0.002) -> Check:
    """A part is in the same place at two frames."""

    def run(work: Work) -> Finding:
        if not _same_pieces(work.at(first), work.at(last), part):
            return holds(False, f"{work.at(last).found(part)} at frame {last}")
        moved = displacement(work.at(first), work.at(last), part)
        evidence = f"{part.lower()} moves {length(moved)} from frame {first} to {last}"
        return within(moved, tolerance, 0.2 * work.target.span, evidence)

    return Check(f"{part} is at rest from frame {first} to {last}.", "physics", (part,), run)


def meet(part: str, other: str, frame: int, earlier: int) -> Check:
    """Two parts that are apart along X at an `earlier` frame touch at `frame`, without running into each other."""

    def gap(work: Work) -> Finding:
        one, two = (pieces(work, name)[0].solid for name in (part, other))
        overlap = min(one.box[1, 0], two.box[1, 0]) - max(one.box[0, 0], two.box[0, 0])
        apart, allowed = one.gap(two, work.target.contact), 2 * work.target.contact
        evidence = (
            f"they overlap by {length(overlap)}" if overlap > allowed else f"they are {length(apart)} apart"
        )
        return within(max(apart, overlap), allowed, 0.2 * work.target.span, evidence)

    def run(work: Work) -> Finding:
        touching = together((part, other), "", "", gap)
        before, then = (_labelled(n, touching.run(work.at(n))) for n in (earlier, frame))
        return holds(False, f"{before.evidence} already") if before.passed else then

    claim = (
        f"{part} and {other} are apart at frame {earlier}, and touch at frame {frame} without overlapping."
    )
    return Check(claim, "physics", (part, other), run)


def turns(part: str, axis: int, degrees: float, frames: Sequence[int]) -> Check:
    """The one piece turns in place about a world axis at a steady rate, by `degrees` from first to last frame.

    Positive is anticlockwise seen from the axis's positive end. It must turn less than half a turn between
    two of `frames`.
    """
    rate = degrees / (frames[-1] - frames[0])

    def run(work: Work) -> Finding:
        findings = []
        for first, last in pairwise(frames):
            if not (pairs := _same_pieces(work.at(first), work.at(last), part)):
                return holds(False, f"{work.at(last).found(part)} at frame {last}")
            one, two = (
                np.delete(each.solid.triangles.reshape(-1, 3), axis, axis=1) @ (1, 1j) for each in pairs[0]
            )
            # The rotation that fits best, as the phase of a correlation in the complex plane.
            angle = np.degrees(np.angle(np.vdot(one - one.mean(), two - two.mean()))) * (
                -1 if axis == 1 else 1
            )
            wanted, drift = rate * (last - first), abs(two.mean() - one.mean())
            evidence = (
                f"from frame {first} to {last} {part.lower()} turns {angle:.0f} degrees of {wanted:.0f}"
            )
            findings.append(within(angle - wanted, 2 + 0.06 * abs(wanted), abs(wanted), evidence))
            if drift > 0.5 * pairs[0][0].extents[0]:
                findings.append(holds(False, f"{part.lower()} wanders by {length(drift)}"))
        return all_of(findings)

    claim = f"{part} turns steadily by {degrees:.0f} degrees about +{'XYZ'[axis]} "
    claim += f"from frame {frames[0]} to {frames[-1]}."
    return Check(claim, "physics", (part,), run)


def simulated(part: str, frame: int) -> Check:
    """Each piece is a rigid body with no keys of its own or on its parents, and has fallen by `frame`."""

    def measure(work: Work, piece: Piece) -> Finding:
        for item in piece.objects:
            body = item.facts.get("rigid_body", {})
            if body.get("type") != "ACTIVE" or body.get("kinematic") or body.get("enabled") is False:
                return holds(False, f"{item.name!r} is not an active rigid body")
            for mover in (item, *work.scene.ancestors(item)):
                if {"animation", "constraints"} & mover.facts.keys():
                    return holds(False, f"{mover.name!r} is animated by hand")
        later = dict(_same_pieces(work, work.at(frame), part)).get(piece)
        fall = piece.solid.centre[2] - later.solid.centre[2] if later else 0.0
        return holds(fall > 0.5 * piece.extents[2], f"a {part.lower()} falls by {length(fall)}")

    return each(part, f"Each {part} falls as a live rigid body, without keyframes.", "physics", measure)


def _same_pieces(before: Work, after: Work, part: str) -> list[tuple[Piece, Piece]]:
    """Each piece with itself at another time; nothing unless all of them can be followed."""
    sides = [sorted(work.found(part).pieces, key=lambda piece: piece.name) for work in (before, after)]
    shapes = [[piece.solid.triangles.shape for piece in side] for side in sides]
    whole = before.found(part).complete and after.found(part).complete and shapes[0] == shapes[1]
    return list(zip(*sides, strict=True)) if whole else []


def _labelled(frame: int, finding: Finding) -> Finding:
    return Finding(finding.passed, f"at frame {frame}, {finding.evidence}", finding.closeness)
