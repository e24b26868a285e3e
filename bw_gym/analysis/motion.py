"""Defects over time: nothing moves, things never meet, or they pass through each other."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from blender_server.geometry.solid import Solid
from bw_gym.analysis.defect import Defect
from bw_gym.analysis.structure import share_inside
from bw_gym.analysis.things import Things, listed, names, sentence_with
from bw_reward import Evidence
from bw_reward.local.piece import length

_TIMED = r"\bframes? \d|\d frames\b|\bfps\b|\bkeyframe|\banimate\b|\banimation\b|\d ?帧|关键帧|制作动画"
_MEETING = r"\b(touch|meet|hit|collid|lands?\b|catch|dock|strik)|碰|接触|相遇|落到|撞|接住"
_MAX_FRAMES = 300
_MAX_TRIANGLE_FRAMES = 30_000_000
_MAX_GROUPS = 200


def no_motion(evidence: Evidence, things: Things) -> Iterator[Defect]:
    """Keys that change nothing, or a still scene where the brief speaks of frames."""
    keyed = [item.name for item in evidence.scene.objects.values() if "animation" in item.facts]
    quote = sentence_with(_TIMED, evidence.task.brief)
    if not things.all or not (keyed or quote):
        return
    motion = evidence.facts["motion"]
    if "not_measured" not in motion and not motion["moving"] and not motion["changing_otherwise"]:
        cause = f"{keyed[0]!r} has keys, but nothing" if keyed else "Nothing"
        yield Defect(
            "no_motion",
            f"{cause} moves or changes at frames {motion['frames_sampled']}.",
            tuple(keyed),
            quote,
        )


def encounters(evidence: Evidence, things: Things) -> Iterator[Defect]:
    """Where the brief has things meet: those that come near and never touch, or that run through each other."""
    quote = sentence_with(_MEETING, evidence.task.brief)
    scene = evidence.scene
    if not quote or not any("animation" in item.facts for item in scene.objects.values()):
        return
    groups = things.named_groups()
    first, last = scene.settings["frame_range"]
    count = min(last - first + 1, _MAX_FRAMES, _MAX_TRIANGLE_FRAMES // max(scene.triangle_count, 1))
    # Between two frames that are looked at, things could touch unseen.
    if count < last - first + 1 or len(groups) > _MAX_GROUPS:
        return
    start: list[Solid | None] = []
    gaps: dict[tuple[int, int], list[tuple[float, int]]] = {}
    through: dict[tuple[int, int], tuple[float, int]] = {}
    moved: set[int] = set()
    for frame in range(first, last + 1):
        objects = evidence.survey(frame=frame).objects
        solids = [Solid.of(part for name in names(group) for part in objects[name].parts) for group in groups]
        start = start or solids
        moved |= {
            n
            for n, (a, b) in enumerate(zip(start, solids, strict=True))
            if a and b and np.abs(a.box - b.box).max() > things.tolerance
        }
        for i in moved:
            for j, other in enumerate(solids):
                if i != j and (own := solids[i]) and other and (one := start[i]) and (two := start[j]):
                    if (i, j) not in gaps:
                        gaps[i, j] = [(one.gap(two, things.tolerance), first)]
                    gaps[i, j].append((own.gap(other, things.tolerance), frame))
                    if gaps[i, j][-1][0] <= things.tolerance < gaps[i, j][0][0]:
                        share = max(share_inside(own, other), share_inside(other, own))
                        through[i, j] = max(through.get((i, j), (0, 0)), (share, frame))
    for (i, j), (share, frame) in through.items():
        if share >= 0.05 and not (j < i and (j, i) in through):
            message = (
                f"At frame {frame}, {listed(groups[i])} runs into {listed(groups[j])}: {share:.0%} overlap."
            )
            yield Defect("interpenetrating", message, names(groups[i] + groups[j]), quote)

    def arrives(series: list[tuple[float, int]]) -> bool:
        touching = [gap <= things.tolerance for gap, _ in series]
        return any(now and not before for before, now in pairwise(touching))

    approaches = [
        (min(series), pair)
        for pair, series in gaps.items()
        if things.tolerance < min(series)[0] < 0.7 * series[0][0]
    ]
    if approaches and not any(map(arrives, gaps.values())):
        (gap, frame), (i, j) = min(approaches)
        message = f"{listed(groups[i])} never meets {listed(groups[j])}: at their closest, in frame {frame}, they are "
        yield Defect("no_contact", f"{message}{length(gap)} apart.", names(groups[i] + groups[j]), quote)
