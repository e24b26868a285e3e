"""Checks of where things are, and of what holds them up."""

from collections.abc import Sequence

import numpy as np

from bw_envs.checks.core import Check, all_of, each, holds, measures, pair_up, pieces, together, within
from bw_envs.checks.form import tolerance_for
from bw_reward import Finding
from bw_reward.local.piece import Piece, length
from bw_reward.local.work import Work


def on_ground(part: str) -> Check:
    """Each piece's lowest point is on the ground."""

    def measure(work: Work, piece: Piece) -> Finding:
        low = piece.solid.box[0, 2]
        evidence = f"{part.lower()} is {length(abs(low))} {'below' if low < -1e-4 else 'above'} the ground"
        return within(low, work.target.contact, 0.3 * work.target.span, evidence)

    return each(part, f"Each {part} stands on the ground, neither floating nor sunk.", "physics", measure)


def touches(part: str, other: str, at_least: int = 1) -> Check:
    """Each piece touches `at_least` pieces of another part."""

    def measure(work: Work, piece: Piece) -> Finding:
        allowed, scale = work.target.contact, 0.2 * work.target.span
        gaps = sorted(
            piece.solid.gap(each.solid, allowed, scale) for each in pieces(work, other) if each is not piece
        )
        gap = gaps[at_least - 1] if len(gaps) >= at_least else scale
        if gap <= allowed:
            return holds(True, f"each {part.lower()} touches {other.lower()}")
        return within(gap, allowed, scale, f"a {part.lower()} is {length(gap)} or more from {other.lower()}")

    many = "" if at_least == 1 else f" at least {at_least} of"
    return each(part, f"Each {part} is joined to{many} {other}.", "physics", measure, other)


def rests_on(part: str, support: str, sunk: float = 0.0) -> Check:
    """Each piece lies on top of a piece of another part, sunk into it by `sunk` at most."""

    def measure(work: Work, piece: Piece) -> Finding:
        allowed, scale = work.target.contact, 0.2 * work.target.span
        findings = []
        for below in pieces(work, support):
            gap = piece.solid.gap(below.solid, allowed, scale)
            depth = below.solid.box[1, 2] - piece.solid.box[0, 2] - sunk
            if gap > allowed:
                evidence = f"a {part.lower()} is {length(gap)} or more from {support.lower()}"
            elif depth > allowed:
                evidence = (
                    f"a {part.lower()} reaches {length(depth + sunk)} below the top of {support.lower()}"
                )
            else:
                evidence = f"each {part.lower()} rests on {support.lower()}"
            findings.append(within(max(gap, depth), allowed, scale, evidence))
        return max(findings, key=lambda finding: finding.closeness)

    return each(part, f"Each {part} rests on top of {support}.", "physics", measure, support)


def centred(part: str, over: str | None = None, tolerance: float | None = None) -> Check:
    """Each piece is centred, seen from above, on a piece of another part or else on the origin."""

    def measure(work: Work, piece: Piece) -> Finding:
        centres = [each.solid.centre for each in pieces(work, over)] if over else [np.zeros(3)]
        off = min(float(np.linalg.norm((piece.solid.centre - centre)[:2])) for centre in centres)
        evidence = f"{part.lower()} is {length(off)} off the centre of {(over or 'the scene').lower()}"
        return within(off, tolerance or tolerance_for(work.target.span), 0.5 * work.target.span, evidence)

    claim = f"Seen from above, each {part} is centred on {over or 'the origin'}."
    return each(part, claim, "layout_spatial", measure, *([over] if over else []))


def at_places(part: str, places: Sequence[Sequence[float]], tolerance: float) -> Check:
    """The pieces' centres are at these (x, y) or (x, y, z), in any order."""
    wanted = np.array(places, float)

    def run(work: Work) -> Finding:
        found = work.found(part)
        if not found.pieces:
            return holds(False, str(found))
        centres = np.array([piece.solid.centre[: wanted.shape[1]] for piece in found.pieces])
        findings = []
        for one, two in pair_up(centres, wanted):
            off = float(np.linalg.norm(centres[one] - wanted[two]))
            evidence = f"the {part.lower()} for {wanted[two].round(3).tolist()} m is {length(off)} from there"
            findings.append(within(off, tolerance, 0.3 * work.target.span, evidence))
        worst = min(findings, key=lambda finding: finding.closeness)
        evidence = worst.evidence if found.complete else str(found)
        return Finding(
            found.complete and worst.passed, evidence, found.credit([f.closeness for f in findings])
        )

    claim = f"The {part} pieces are centred at {wanted.round(3).tolist()} m, within {length(tolerance)}."
    return Check(claim, "layout_spatial", (part,), run)


def in_ring(part: str, about: str, diameter: float, tolerance: float | None = None) -> Check:
    """The pieces are evenly spaced on a circle round the centre of another part, starting anywhere."""

    def measure(work: Work) -> Finding:
        offsets = (
            np.array([each.solid.centre[:2] for each in pieces(work, part)])
            - pieces(work, about)[0].solid.centre[:2]
        )
        across = max(2 * np.linalg.norm(offsets, axis=1), key=lambda value: abs(value - diameter))
        angles = np.sort(np.degrees(np.arctan2(offsets[:, 1], offsets[:, 0])))
        uneven = float(np.abs(np.diff(angles, append=angles[0] + 360) - 360 / len(angles)).max())
        allowed = tolerance or 2 * tolerance_for(diameter)
        return all_of(
            [
                measures(f"the circle through the {part.lower()} centres", across, diameter, allowed),
                within(uneven, 4, 40, f"their spacing is uneven by {uneven:.0f} degrees"),
            ]
        )

    claim = f"The {part} pieces are evenly spaced on a circle of {length(diameter)} diameter about {about}."
    return together((part, about), claim, "layout_spatial", measure)


def stands_on(part: str, ground: str, sunk: float = 0.0) -> Check:
    """Each piece's foot is on the surface of another part, which need not be level or of one height."""

    def measure(work: Work, piece: Piece) -> Finding:
        corners = piece.solid.triangles.reshape(-1, 3)
        foot = corners[corners[:, 2] <= piece.solid.box[0, 2] + 1e-4].mean(axis=0)
        above = foot + np.array([0, 0, work.target.span])
        drop = min(each.solid.cast(above, np.array([0, 0, -1.0]))[0] for each in pieces(work, ground))
        gap = drop - work.target.span
        if not np.isfinite(gap):
            return holds(False, f"a {part.lower()} is not over {ground.lower()}")
        evidence = f"a {part.lower()}'s foot is {length(abs(gap))} {'above' if gap > 0 else 'below'} {ground.lower()}"
        return within(max(gap, -gap - sunk, 0), work.target.contact, 0.1 * work.target.span, evidence)

    return each(part, f"Each {part} stands on {ground}.", "physics", measure, ground)


def clear_of(part: str, other: str, distance: float) -> Check:
    """Each piece's centre is at least so far, seen from above, from those of a part, which may be its own."""

    def measure(work: Work, piece: Piece) -> Finding:
        others = [each.solid.centre for each in pieces(work, other) if each is not piece]
        least = min(
            (float(np.linalg.norm((piece.solid.centre - centre)[:2])) for centre in others), default=0
        )
        evidence = (
            f"a {part.lower()} is {length(least)} from {other.lower()}, the brief asks for {length(distance)}"
        )
        return holds(least >= distance - tolerance_for(distance), evidence, least / distance)

    claim = f"Each {part} is at least {length(distance)} from any other {other}, centre to centre."
    return each(part, claim, "layout_spatial", measure, other)


def within_box(part: str, low: Sequence[float], high: Sequence[float], where: str) -> Check:
    """Each piece lies wholly between two corners. `where` says that in words."""

    def measure(work: Work, piece: Piece) -> Finding:
        out = max(float((low - piece.solid.box[0]).max()), float((piece.solid.box[1] - high).max()), 0.0)
        evidence = (
            f"a {part.lower()} is {length(out)} short of being {where}"
            if out
            else f"{part.lower()} is {where}"
        )
        return within(out, 2 * work.target.contact, 0.3 * work.target.span, evidence)

    return each(part, f"Each {part} is {where}.", "layout_spatial", measure)
