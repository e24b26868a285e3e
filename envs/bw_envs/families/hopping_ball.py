"""A ball that hops along pedestals, to be rebuilt from a video."""

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import is_round
from bw_envs.checks.motion import at_frame, passes, timeline
from bw_envs.checks.placement import on_ground, rests_on
from bw_envs.checks.reference import like_drawing
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft
from bw_envs.looks import COLOURS
from bw_envs.plan import Step, animate, ball, changed, cylinder


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode, d.references, d.frame = "Art & Animation", "reconstruct", ("video",), 1
    number, beat = d.random.choice([3, 4]), d.random.choice([8, 10])
    skin, stone = d.random.sample(COLOURS, 2)
    diameter, leap = d.millimetres(200, 300, 100), d.millimetres(300, 400, 100)
    tops = [
        ((n - (number - 1) / 2) * 0.6, top / 10) for n, top in enumerate(d.random.sample(range(3, 9), number))
    ]
    last = 1 + beat * (number - 1)

    d.say(
        [
            "We have an old loading animation that survives only as a clip, and need it back as a scene.",
            "Our animation class copies a bouncing-ball exercise every term, and we need a model answer.",
        ],
        [
            "我们有一段旧的加载动画，只剩下视频，需要重新做成场景。",
            "我们的动画课每学期都要临摹一个弹跳球练习，需要一份示范。",
        ],
    )
    rebuild = d.say(
        "Rebuild inputs/motion.mp4, which shows it from the front over a grid, with the same sizes, colours, "
        "timing and frame range.",
        "请重建 inputs/motion.mp4（带网格的正视图），尺寸、颜色、节奏和帧范围都要一致。",
    )
    what = d.say(
        f"A ball lands every {beat} frames on the next of a row of round "
        "pedestals, which stand on the ground at Y = 0.",
        f"一个球每隔 {beat} 帧落到下一个圆形台座上，台座排成一行，立在 Y = 0 的地面上。",
    )
    shot = d.say(
        "Add lights and a camera that shows all the pedestals.", "请加上灯光和一台能看到所有台座的相机。"
    )

    def place(frame: int, height: float = leap) -> tuple[float, float, float]:
        hop = min((frame - 1) // beat, number - 2)
        t = (frame - 1 - hop * beat) / beat
        (x0, z0), (x1, z1) = tops[hop : hop + 2]
        arc = 4 * t * (1 - t) * (height + abs(z1 - z0) / 2 if height else 0)
        return x0 + t * (x1 - x0), 0, z0 + t * (z1 - z0) + arc + diameter / 2

    def keys(height: float = leap, lift: float = 0.0) -> list[tuple[float, ...]]:
        x, _, z = place(1)
        path = [(frame, place(frame, height)) for frame in range(1, last + 1)]
        return [(frame, p[0] - x, 0, p[2] - z + lift * (frame > 1), 0, 0, 0) for frame, p in path]

    d.plan = [
        *(cylinder("Pedestal", 0.4, top, (x, 0, 0), stone) for x, top in tops),
        ball("Ball", diameter, place(1), skin),
        Step("studio", azimuth=18, bounds=[(tops[0][0] - 0.2, -0.2, 0), (tops[-1][0] + 0.2, 0.2, 1.3)]),
        animate(["Ball"], place(1), keys()),
        Step("play_until", last=last),
    ]
    landings = range(1 + beat, last + 1, beat)
    d.require("pedestals", MAJOR, "motion.mp4", like_drawing("Pedestal"))
    d.require("pedestals_stand", SECONDARY, what, on_ground("Pedestal") & is_round("Pedestal"))
    d.require("ball", MAJOR, "motion.mp4", like_drawing("Ball") & is_round("Ball", ball=True))
    d.require("colours", SECONDARY, "motion.mp4", made_of("Ball", skin) & made_of("Pedestal", stone))
    d.require(
        "landings", MAJOR, "motion.mp4", passes("Ball", {frame: place(frame) for frame in landings}, 0.1)
    )
    d.require(
        "arcs",
        MAJOR,
        "motion.mp4",
        passes("Ball", {f - beat // 2: place(f - beat // 2) for f in landings}, 0.12),
    )
    d.require(
        "touches_down",
        MAJOR,
        what,
        at_frame(1 + beat, rests_on("Ball", "Pedestal")) & at_frame(last, rests_on("Ball", "Pedestal")),
    )
    d.require("frame_range", SECONDARY, rebuild, timeline(1, last, "Ball"))
    d.require("presentation", DETAIL, shot, presented("Pedestal"))

    d.flaw("slides_without_hopping", "arcs", changed(d.plan, "animate", keys=keys(height=0)))
    d.flaw("never_lands", "touches_down", changed(d.plan, "animate", keys=keys(lift=0.07)))
    d.flaw(
        "keys_that_move_nothing",
        "landings",
        changed(d.plan, "animate", keys=[(f, 0, 0, 0, 0, 0, 0) for f in (1, last)]),
    )
