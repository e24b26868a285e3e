"""Gears that turn each other, to be rebuilt from a video."""

import math

import numpy as np

from bw_envs.checks.core import Check, each, holds
from bw_envs.checks.finish import made_of
from bw_envs.checks.form import size
from bw_envs.checks.motion import timeline, turns
from bw_envs.checks.placement import on_ground, touches
from bw_envs.checks.reference import like_drawing
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft
from bw_envs.looks import BEECH, COLOURS, STEEL
from bw_envs.plan import Plan, Shape, Step, animate, box, joined, rod
from bw_reward import Finding
from bw_reward.local.piece import Piece
from bw_reward.local.work import Work

_MODULE = 0.01


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode, d.references, d.frame = "Vehicles & Machinery", "reconstruct", ("video",), 1
    names = ["Driver", "Idler", "Output"] if d.random.random() < 0.5 else ["Driver", "Output"]
    teeth, looks = d.random.sample([10, 12, 16, 20], len(names)), d.random.sample(COLOURS, len(names))
    way, last, height = d.random.choice([1, -1]), 25, 0.16
    width = _MODULE * sum(teeth)
    xs = [_MODULE * (sum(teeth[:n]) + teeth[n] / 2) - width / 2 for n in range(len(names))]
    degrees = [way * 180 * (-1) ** n * teeth[0] / count for n, count in enumerate(teeth)]

    d.say(
        [
            "Our science museum is rebuilding a hands-on gear exhibit, of which only a clip remains.",
            "We need this gear demonstrator as an animated scene for a mechanics course.",
        ],
        ["科技馆要重做一件齿轮互动展品，原件只留下一段视频。", "机械基础课需要把这个齿轮教具做成动画场景。"],
    )
    rebuild = d.say(
        "Rebuild inputs/motion.mp4, a front view over a grid, with its sizes, colours, tooth counts and frame range.",
        "请重建 inputs/motion.mp4（带网格的正视图），尺寸、颜色、齿数和帧范围都要一致。",
    )
    build = d.say(
        f"From left to right the gears are {', '.join(names)}: each is 20 mm thick and mounted on the front of an "
        "upright wooden board, which stands on the ground.",
        f"齿轮从左到右依次为 {'、'.join(names)}，每个厚 20 mm，安装在一块立于地面的木板的正面。",
    )
    drive = d.say(
        "The driver makes half a turn at a steady rate, in the direction shown, and the teeth carry the motion on.",
        "Driver 按视频中的方向匀速转半圈，并通过轮齿带动其余齿轮。",
    )
    d.say("The grey pegs only show the turning, and may be left out.", "灰色圆点只用于显示转动，可以不建。")
    shot = d.say("Light it, and frame all of it.", "请布光，并让整个装置入画。")

    def gear(n: int) -> list[Shape]:
        pitch, flank = _MODULE * teeth[n] / 2, [(-0.3, -1.2), (-0.12, 0.9), (0.12, 0.9), (0.3, -1.2)]
        angles = [
            (math.tau * (t + at + n % 2 / 2) / teeth[n], pitch + _MODULE * out)
            for t in range(teeth[n])
            for at, out in flank
        ]
        outline = [(r * math.cos(a), r * math.sin(a)) for a, r in angles]
        peg = rod(
            names[n],
            0.014,
            (xs[n], -0.02, height + 0.5 * pitch),
            (xs[n], -0.026, height + 0.5 * pitch),
            STEEL,
        )
        return joined(
            Shape(
                names[n], "prism", (0.02,) * 3, (xs[n], -0.01, height), looks[n], points=outline, bevel=0.0008
            ),
            peg,
        )

    def turning(amounts: list[float]) -> Plan:
        moves = [
            animate([name], (x, 0, height), [(1, 0, 0, 0, 0, 0, 0), (last, 0, 0, 0, 0, amount, 0)])
            for name, x, amount in zip(names, xs, amounts, strict=True)
        ]
        return [
            box("Board", (width + 0.08, 0.03, 0.3), (0, 0.015, 0), BEECH),
            *(shape for n in range(len(names)) for shape in gear(n)),
            *(rod("Axle", 0.018, (x, 0, height), (x, -0.028, height), STEEL) for x in xs),
            Step("studio", azimuth=22, elevation=12),
            *moves,
            Step("play_until", last=last),
        ]

    d.plan, d.counts = turning(degrees), {"Axle": 0}
    frames = [1, 7, 13, 19, last]
    d.require(
        "board",
        SECONDARY,
        build,
        like_drawing("Board", axes=(0, 2)) & on_ground("Board") & made_of("Board", BEECH),
    )
    for name, count, look, amount in zip(names, teeth, looks, degrees, strict=True):
        key = name.lower()
        d.require(f"{key}_size", MAJOR, "motion.mp4", like_drawing(name, axes=(0, 2)) & _teeth(name, count))
        d.require(
            f"{key}_mounted", SECONDARY, build, touches(name, "Board") & size(name, "thick", 0.025, 0.012)
        )
        d.require(f"{key}_colour", DETAIL, "motion.mp4", made_of(name, look))
        d.require(f"{key}_turns", MAJOR, drive, turns(name, 1, amount, frames))
    d.require("frame_range", SECONDARY, rebuild, timeline(1, last, "Driver"))
    d.require("presentation", DETAIL, shot, presented("Board", *names))

    d.flaw("output_turns_backwards", "output_turns", turning([*degrees[:-1], -degrees[-1]]))
    d.flaw("wrong_ratio", "output_turns", turning([*degrees[:-1], 0.7 * degrees[-1]]))
    d.flaw("keys_that_move_nothing", "driver_turns", turning([0] * len(names)))


def _teeth(part: str, wanted: int) -> Check:
    def measure(_: Work, piece: Piece) -> Finding:
        angles = np.linspace(0, math.tau, 720, endpoint=False) + 0.001
        outward = np.stack([np.cos(angles), 0 * angles, np.sin(angles)], axis=1)
        reach = piece.extents[0]
        radii = reach - np.minimum(piece.solid.cast(piece.solid.centre + reach * outward, -outward), reach)
        tips = radii > (radii.max() + np.quantile(radii, 0.1)) / 2
        found = int((tips & ~np.roll(tips, 1)).sum()) if np.ptp(radii) > 0.03 * reach else 0
        return holds(
            found == wanted,
            f"{part.lower()} has {found} teeth, of {wanted}",
            1 - abs(found - wanted) / wanted,
        )

    return each(part, f"{part} has {wanted} teeth.", "style_color", measure)
