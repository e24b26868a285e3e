"""A given product shot that is recoloured, set turning, and delivered as a PNG and an MP4."""

import math

from bw_envs.checks.deliverables import delivers_picture, delivers_video
from bw_envs.checks.finish import made_of
from bw_envs.checks.motion import timeline, turns
from bw_envs.checks.reference import unchanged
from bw_envs.draft import MAJOR, SECONDARY, Draft
from bw_envs.looks import BLACK, COLOURS, GREY, WOODS
from bw_envs.plan import Shape, Step, animate, changed, cylinder, joined, lathe, without


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode, d.frame = "Rendering & Simulation", "modify", 1
    glaze, frames, way = d.random.choice(COLOURS), d.random.choice([8, 10, 12]), d.random.choice([1, -1])
    radius, tall, flare = (
        d.millimetres(38, 46, 2),
        d.millimetres(85, 110, 5),
        d.random.choice([0.8, 0.9, 1.0]),
    )
    still, clip = d.random.choice([(192, 192), (192, 144)]), (96, 96)
    step = way * 360 / frames

    d.say(
        [
            "Our web shop lists this mug in a new colour, and needs its thumbnails.",
            "This product scene is approved; we now need the small assets for our newsletter.",
        ],
        [
            "我们的网店要上架这款马克杯的新配色，需要缩略图。",
            "这个产品场景已经通过审核，现在需要用于邮件简报的小尺寸素材。",
        ],
    )
    colour = d.say(f"Glaze the mug {glaze.name}.", f"请把马克杯改成{glaze.zh}釉面。")
    spin = d.say(
        f"Make it turn on the spot, {'anticlockwise' if way > 0 else 'clockwise'} seen from above, by a steady "
        f"{abs(step):g} degrees a frame, in a loop of frames 1 to {frames} that starts as it stands now.",
        f"让它原地匀速旋转，俯视为{'逆' if way > 0 else '顺'}时针，每帧 {abs(step):g} 度，"
        f"循环范围为第 1 至 {frames} 帧，起始姿态与现在相同。",
    )
    poster = d.say(
        "Render frame 1 through the scene's camera to exports/poster.png at "
        f"{still[0]} x {still[1]}, with its background.",
        f"用场景相机把第 1 帧连同背景渲染为 exports/poster.png，尺寸 {still[0]} x {still[1]}。",
    )
    video = d.say(
        f"Render the loop to exports/spin.mp4 at {clip[0]} x {clip[1]}.",
        f"把整段循环渲染为 exports/spin.mp4，尺寸 {clip[0]} x {clip[1]}。",
    )
    keep = d.say(
        "The mug's shape, the coaster and the stand stay as they are.", "马克杯的形状、杯垫和底座保持不变。"
    )

    foot = flare * radius
    wall = [
        (0, 0),
        (foot - 0.004, 0),
        (foot, 0.004),
        (radius, tall - 0.002),
        (radius - 0.002, tall),
        (radius - 0.004, tall - 0.002),
        (foot - 0.005, 0.008),
        (0, 0.008),
    ]
    grip = [
        ((foot + radius) / 2 - 0.004 + 0.036 * math.sin(a), 0, tall * (0.5 - 0.3 * math.cos(a)))
        for a in (math.pi * n / 12 for n in range(13))
    ]
    d.start = [
        cylinder("Stand", 0.2, 0.015, (0, 0, 0), BLACK),
        cylinder("Coaster", 0.13, 0.008, (0, 0, 0.015), d.random.choice(WOODS)),
        *joined(
            lathe("Mug", wall, (0, 0, 0.023), GREY),
            Shape("Mug", "tube", (0.012,) * 3, (0, 0, 0.023), GREY, points=grip),
        ),
        Step("studio", azimuth=10, bounds=[(-0.1, -0.1, 0), (0.1, 0.1, 0.13)]),
    ]
    d.plan = [
        Step("repaint", part="Mug", look=glaze),
        animate(["Mug"], (0, 0, 0), [(1, 0, 0, 0, 0, 0, 0), (frames, 0, 0, 0, 0, 0, step * (frames - 1))]),
        Step("play_until", last=frames),
        Step("deliver_picture", path="poster.png", size=still),
        Step("deliver_video", path="spin.mp4", size=clip),
    ]
    samples = [1, 4, frames - 3, frames]
    d.require("glaze", MAJOR, colour, made_of("Mug", glaze))
    d.require("turns", MAJOR, spin, turns("Mug", 2, step * (frames - 1), samples))
    d.require("loop", SECONDARY, spin, timeline(1, frames, "Mug"))
    d.require("poster", MAJOR, poster, delivers_picture("poster.png", still, "Mug"))
    d.require("video", MAJOR, video, delivers_video("spin.mp4", clip, frames, "Mug"))
    d.require("mug_stays", SECONDARY, keep, unchanged("Mug", material=False), keeps=True)
    d.require("rest_stays", SECONDARY, keep, unchanged("Coaster") & unchanged("Stand"), keeps=True)

    d.flaw("rendered_before_it_turned", "video", [d.plan[0], *d.plan[2:], d.plan[1]])
    d.flaw("rendered_before_it_was_glazed", "poster", [*d.plan[1:], d.plan[0]])
    d.flaw("no_video", "video", without(d.plan, "deliver_video"))
    d.flaw(
        "keys_that_move_nothing",
        "turns",
        changed(d.plan[:4], "animate", keys=[(f, 0, 0, 0, 0, 0, 0) for f in (1, frames)]),
    )
