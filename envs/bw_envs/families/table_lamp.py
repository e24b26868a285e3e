"""A table lamp, to be rebuilt from a photo and two drawings."""

import math

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import is_round
from bw_envs.checks.placement import centred, on_ground, touches
from bw_envs.checks.reference import like_drawing, outline_like_drawing
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft
from bw_envs.looks import BRASS, COLOURS, WHITE, WOODS
from bw_envs.plan import Step, changed, cylinder, lathe, shifted


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode, d.references = "Products & Manufacturing", "reconstruct", ("photo", "drawing")
    glaze, wood = d.random.choice(COLOURS), d.random.choice(WOODS)
    foot, tall, belly = d.millimetres(150, 200), d.millimetres(220, 300), d.millimetres(160, 220)
    hem, drop, taper = (
        d.millimetres(300, 380, 20),
        d.millimetres(180, 240, 20),
        d.random.choice([0.5, 0.65, 1.0]),
    )
    widths = d.random.choice(
        [
            lambda t: 0.25 + 0.75 * math.sin(math.pi * (0.12 + 0.88 * t) ** 0.8),  # A vase.
            lambda t: 0.3 + 0.7 * abs(math.sin(math.pi * (0.15 + 1.85 * t))) * (1 - 0.3 * t),  # A gourd.
            lambda t: 1 - 0.75 * t**1.5,  # A cone.
        ]
    )
    d.say(
        [
            "We are reissuing a lamp from our archive, and its production files are lost.",
            "A hotel wants forty of this bedside lamp, and we need it in 3D for their room visuals.",
        ],
        [
            "我们要复刻档案里的一款台灯，但生产文件已经遗失。",
            "一家酒店要订四十盏这款床头灯，我们需要它的三维模型来做客房效果图。",
        ],
    )
    rebuild = d.say(
        "Rebuild it at true size from inputs/photo.png and the drawings inputs/front.png and inputs/side.png.",
        "请依据 inputs/photo.png 以及图纸 inputs/front.png、inputs/side.png，按真实尺寸重建。",
    )
    build = d.say(
        "It stands on the ground: a round wooden base, a ceramic body, a short brass neck and a shade, joined "
        "on one axis and coloured as in the photo.",
        "台灯立在地面上：圆形木底座、陶瓷灯身、一小段黄铜灯颈和灯罩，沿同一轴线相连，颜色与照片一致。",
    )
    shot = d.say(
        "Finish with lights and a camera that shows all of it.", "最后请布光，并架设能看到整盏灯的相机。"
    )

    profile = [(0, 0), *((belly / 2 * widths(n / 24), tall * n / 24) for n in range(25)), (0, tall)]
    d.plan = [
        cylinder("Base", foot, 0.03, (0, 0, 0), wood),
        lathe("Body", profile, (0, 0, 0.03), glaze),
        cylinder("Neck", 0.03, 0.06, (0, 0, 0.03 + tall), BRASS),
        cylinder("Shade", hem, drop, (0, 0, 0.09 + tall), WHITE, taper=taper),
        Step("studio", elevation=12),
    ]
    for part, weight in (("Base", SECONDARY), ("Body", MAJOR), ("Shade", MAJOR)):
        d.require(f"{part.lower()}_size", weight, "front.png and side.png", like_drawing(part))
    d.require("body_outline", MAJOR, "front.png and side.png", outline_like_drawing("Body"))
    d.require("shade_outline", MAJOR, "front.png and side.png", outline_like_drawing("Shade"))
    d.require("in_the_round", MAJOR, rebuild, is_round("Base") & is_round("Body") & is_round("Shade"))
    d.require("on_ground", MAJOR, build, on_ground("Base"))
    d.require("joined", MAJOR, build, touches("Body", "Base") & touches("Neck", "Body"))
    d.require("one_axis", SECONDARY, build, centred("Shade", over="Base") & centred("Body", over="Base"))
    d.require("colours", MAJOR, "photo.png", made_of("Body", glaze) & made_of("Shade", WHITE))
    d.require("fittings", SECONDARY, build, made_of("Base", wood) & made_of("Neck", BRASS))
    d.require("presentation", DETAIL, shot, presented("Base", "Body", "Shade"))

    card = Step("photo_card", name="Body", picture="inputs/photo.png", height=0.09 + tall + drop)
    d.flaw("picture_on_a_card", "in_the_round", [card, Step("studio")])
    d.flaw("floating", "on_ground", shifted(d.plan, (0, 0, 0.08)))
    d.flaw("other_shade", "shade_outline", changed(d.plan, "Shade", taper=0.3 if taper == 1 else 1.1))
