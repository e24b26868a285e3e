"""A snowman, to be rebuilt from a photo and two drawings."""

import math
from dataclasses import replace

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, is_round
from bw_envs.checks.placement import on_ground, touches
from bw_envs.checks.reference import like_drawing, outline_like_drawing
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft
from bw_envs.looks import BLACK, BLUE, BROWN, GREEN, ORANGE, RED, WHITE
from bw_envs.plan import Plan, Shape, Step, ball, cylinder, joined, rod, shifted, without


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode, d.references = "Characters & Animals", "reconstruct", ("photo", "drawing")
    sizes = [d.millimetres(640, 800, 40), d.millimetres(480, 560, 40)][: d.random.choice([1, 2, 2])]
    head, felt, buttons = (
        d.millimetres(340, 420, 20),
        d.random.choice([BLACK, RED, BLUE, GREEN]),
        d.random.randint(2, 4),
    )

    d.say(
        [
            "This snowman is on our winter packaging, and now he is to appear in a commercial.",
            "A shopping centre wants its mascot snowman built in foam, and the workshop needs a 3D model.",
        ],
        [
            "这个雪人印在我们的冬季包装上，现在要让他出现在广告里。",
            "一家商场要用泡沫做它的吉祥物雪人，工坊需要三维模型。",
        ],
    )
    rebuild = d.say(
        "Rebuild him in the round, at true size, from inputs/photo.png, inputs/front.png and inputs/side.png.",
        "请依据 inputs/photo.png、inputs/front.png 和 inputs/side.png，按真实尺寸做成立体模型。",
    )
    build = d.say(
        "The body stands on the ground and carries the head, the arms and the buttons; the hat, the eyes and the "
        "nose are fixed to the head.",
        "身体立在地面上，头、手臂和纽扣都固定在身体上；帽子、眼睛和鼻子固定在头上。",
    )
    shot = d.say("Light him, and frame all of him.", "请布光，并让整个雪人入画。")

    heights, top = [], 0.0
    for diameter in [*sizes, head]:
        heights.append(top + diameter / 2)
        top += 0.88 * diameter
    chest, radius, face = heights[-2], sizes[-1] / 2, heights[-1]
    crown = face + 0.38 * head

    def on_ball(part: str, diameter: float, centre: float, r: float, around: float, up: float) -> Shape:
        at = (
            r * math.sin(around) * math.cos(up),
            -r * math.cos(around) * math.cos(up),
            centre + r * math.sin(up),
        )
        return ball(part, diameter, at, BLACK)

    figure: Plan = [
        *joined(*(ball("Body", size, (0, 0, z), WHITE) for size, z in zip(sizes, heights, strict=False))),
        ball("Head", head, (0, 0, face), WHITE),
        *joined(
            cylinder("Hat", 1.1 * head, 0.025, (0, 0, crown), felt),
            cylinder(
                "Hat",
                0.7 * head,
                d.millimetres(180, 280, 20),
                (0, 0, crown),
                felt,
                taper=d.random.choice([0.3, 1.1]),
            ),
        ),
        rod("Nose", 0.07, (0, -0.46 * head, face), (0, -0.5 * head - 0.17, face), ORANGE, taper=0.1),
        *(on_ball("Eye", 0.05, face, head / 2, side, 0.33) for side in (-0.38, 0.38)),
        *(on_ball("Button", 0.055, chest, radius, 0, 0.5 - 0.36 * n) for n in range(buttons)),
        *(
            rod(
                "Arm",
                0.04,
                (s * 0.9 * radius, 0, chest + 0.05),
                (s * (radius + 0.35), 0, chest + d.millimetres(-100, 300, 100)),
                BROWN,
                taper=0.7,
            )
            for s in (-1, 1)
        ),
    ]
    stage = Step("studio", azimuth=24, elevation=10, floor=(0.3, 0.38, 0.5))
    d.plan = [*figure, stage]

    drawings = "front.png and side.png"
    d.require("body", MAJOR, drawings, like_drawing("Body") & outline_like_drawing("Body"))
    d.require("head", MAJOR, drawings, like_drawing("Head"))
    d.require("in_the_round", MAJOR, rebuild, is_round("Body") & is_round("Head", ball=True))
    d.require("hat", SECONDARY, drawings, like_drawing("Hat") & outline_like_drawing("Hat"))
    d.require("arms", SECONDARY, drawings, like_drawing("Arm"))
    d.require("face", SECONDARY, drawings, like_drawing("Nose") & like_drawing("Eye"))
    d.require("buttons", SECONDARY, "photo.png", count("Button", buttons) & touches("Button", "Body"))
    d.require("on_ground", MAJOR, build, on_ground("Body"))
    d.require(
        "joined",
        MAJOR,
        build,
        touches("Head", "Body") & touches("Arm", "Body") & touches("Hat", "Head") & touches("Nose", "Head"),
    )
    d.require(
        "colours", MAJOR, "photo.png", made_of("Body", WHITE) & made_of("Hat", felt) & made_of("Nose", ORANGE)
    )
    d.require("presentation", DETAIL, shot, presented("Body", "Head", "Hat"))

    flat: Plan = [
        replace(s, size=(s.size[0], 0.002, s.size[2]), at=(s.at[0], 0, s.at[2]), bevel=0)
        for s in figure
        if isinstance(s, Shape) and s.part in ("Body", "Head", "Hat")
    ]
    d.flaw("cut_out", "in_the_round", [*flat, stage])
    d.flaw("floating_figure", "on_ground", shifted(d.plan, (0, 0, 0.2)))
    d.flaw("no_arms", "arms", without(d.plan, "Arm"))
