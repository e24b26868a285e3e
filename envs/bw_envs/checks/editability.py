"""Checks that work can be edited further. Each tries the edit, where a setting alone would prove nothing."""

from collections import Counter

import numpy as np

from bw_envs.checks.core import Check, holds, pieces, together
from bw_envs.checks.motion import displacement
from bw_reward import Finding
from bw_reward.local.naming import part_named
from bw_reward.local.piece import length
from bw_reward.local.work import Work


def instanced(part: str) -> Check:
    """The pieces share their meshes: as instances of any kind, or as linked duplicates."""

    def measure(work: Work) -> Finding:
        own = pieces(work, part)
        fused = max(Counter(placing for piece in own for placing in piece.placings).values())
        if fused > 1:
            return holds(False, f"{fused} {part} pieces are one mesh")
        designs = len({frozenset(piece.placings.values()) for piece in own})
        return holds(
            designs <= len(own) / 2, f"{len(own)} {part} pieces are drawn from {designs} sets of meshes"
        )

    return together(
        (part,), f"The {part} pieces are instances that share their meshes.", "completeness", measure
    )


def generated(part: str) -> Check:
    """The pieces are repeated by an Array modifier or by geometry nodes, and go when that is switched off."""

    def measure(work: Work) -> Finding:
        bare = work.at(work.scene.settings["frame"], mute=["ARRAY", "NODES"])
        left = len(next(bare.groupings(part), []))
        wanted = work.found(part).wanted
        return holds(left <= 1, f"with such modifiers off, {left} of {wanted} {part} pieces are left")

    claim = f"The {part} pieces come from a live Array modifier or from geometry nodes."
    return together((part,), claim, "completeness", measure)


def poseable(part: str, still: str) -> Check:
    """Each piece has a bone, named for the part, which moves it and leaves the part `still` in place."""

    def measure(work: Work) -> Finding:
        rigs = [item for item in work.scene.objects.values() if isinstance(item.facts.get("bones"), list)]
        bones = [(rig.name, bone["name"]) for rig in rigs for bone in rig.facts["bones"]]
        bones = [bone for bone in bones if part_named(bone[1], work.parts) == part]
        wanted = work.found(part).wanted
        if not wanted <= len(bones) <= 4 * wanted:
            return holds(False, f"{len(bones)} bones are named {part}, for {wanted} pieces")
        allowed, moved = work.target.contact, set()
        for bone in bones:
            rest, posed = (work.at(work.scene.settings["frame"], bend=bend) for bend in (bone[:1], bone))
            if (drag := displacement(rest, posed, still)) > 0.1 * pieces(work, still)[0].extents[0]:
                return holds(False, f"turning {bone[1]!r} moves {still.lower()} by {length(drag)}")
            after = [piece.solid.box for piece in next(posed.groupings(part), [])]
            changed = [
                piece
                for piece in pieces(rest, part)
                if after and min(np.abs(box - piece.solid.box).max() for box in after) > allowed
            ]
            if len(changed) == 1:
                moved.add(changed[0])
        return holds(
            len(moved) == wanted, f"{len(moved)} of {wanted} follow a bone of their own", len(moved) / wanted
        )

    claim = f"Each {part} follows a bone of its own that is named {part}, which leaves {still} in place."
    return together((part, still), claim, "completeness", measure)


def triangle_budget(most: int, *parts: str) -> Check:
    """The parts, as rendered, have at most so many triangles."""

    def measure(work: Work) -> Finding:
        used = sum(len(piece.solid.triangles) for piece in pieces(work, *parts))
        return holds(used <= most, f"they have {used} triangles, of {most} allowed", most / used)

    return together(
        parts, f"{', '.join(parts)} have at most {most} triangles in all.", "completeness", measure
    )


def unwrapped(*parts: str) -> Check:
    """Every object of the parts has a UV map in which its faces take up room."""

    def measure(work: Work) -> Finding:
        items = {item for piece in pieces(work, *parts) for item in piece.objects}
        shares = sorted((item.facts.get("mesh", {}).get("unwrapped", 0), item.name) for item in items)
        return holds(shares[0][0] >= 0.75, f"{shares[0][0]:.0%} of {shares[0][1]!r} is unwrapped")

    return together(parts, f"{', '.join(parts)} are UV-unwrapped.", "completeness", measure)
