"""Toy blocks that fall into a tray, as a live rigid-body simulation."""

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, is_block, separate, size
from bw_envs.checks.motion import at_frame, simulated, still, timeline
from bw_envs.checks.placement import centred, on_ground, within_box
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft, mm
from bw_envs.looks import COLOURS, WOODS
from bw_envs.plan import Plan, Step, animate, around, box, changed, joined, without


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.frame = "Rendering & Simulation", 1
    blocks, paint, wood = d.random.randint(4, 7), d.random.choice(COLOURS), d.random.choice(WOODS)
    edge, side, wall = d.millimetres(100, 140, 20), d.millimetres(900, 1100, 100), d.millimetres(160, 200, 20)
    last = d.random.choice([60, 72])

    d.say(
        [
            "A toy maker's advert ends with its blocks tumbling into their tray, and we need that shot simulated.",
            "For a physics lesson we need a scene in which pupils can change gravity and watch blocks fall.",
        ],
        [
            "一家玩具厂的广告以积木落入托盘收尾，我们需要模拟这个镜头。",
            "物理课需要一个场景，让学生可以修改重力并观察积木下落。",
        ],
    )
    tray = d.say(
        f"The open wooden tray is {mm(side)} square and {mm(wall)} tall outside, on the ground at the origin.",
        f"敞口木托盘的外形为边长 {mm(side)} 的正方形、高 {mm(wall)}，放在地面原点处。",
    )
    cubes = d.say(
        f"At frame 1, {blocks} separate {paint.name} cubes with {mm(edge)} edges hang over it, all at least 0.4 m up.",
        f"第 1 帧时，{blocks} 个各自独立、棱长 {mm(edge)} 的{paint.zh}立方体悬在托盘上方，离地均不低于 0.4 米。",
    )
    fall = d.say(
        "They fall as live rigid bodies, with no keyframes.",
        "它们作为实时刚体下落，不得使用关键帧。",
    )
    rest = d.say(
        f"The scene ends at frame {last}, and for its last five frames they all lie still in the tray.",
        f"场景到第 {last} 帧结束，最后五帧里所有积木都静止在托盘内。",
    )
    shot = d.say("Light it, and frame the tray and the cubes.", "请布光，并让托盘和积木都入画。")

    reach = side / 2 - 0.015
    walls = [box("Tray", (side, 0.03, wall), (0, s * reach, 0), wood) for s in (-1, 1)]
    walls += [box("Tray", (0.03, side - 0.06, wall), (s * reach, 0, 0), wood) for s in (-1, 1)]
    turns = [[d.random.randint(-25, 25) for _ in range(3)] for _ in range(blocks)]
    scene: Plan = [
        *joined(box("Tray", (side - 0.06, side - 0.06, 0.04), (0, 0, 0), wood), *walls),
        *(
            box("Block", (edge,) * 3, (x, y, 0.48 + 0.06 * n), paint, turn=turns[n])
            for n, (x, y) in enumerate(around(blocks, 0.25))
        ),
        Step("studio", elevation=28),
    ]
    d.plan = [*scene, Step("rigid_bodies", active=["Block"], passive=["Tray"]), Step("play_until", last=last)]

    half = side / 2
    d.require(
        "tray",
        MAJOR,
        tray,
        size("Tray", "wide", side) & size("Tray", "deep", side) & size("Tray", "tall", wall),
    )
    d.require("tray_stands", SECONDARY, tray, on_ground("Tray") & centred("Tray"))
    d.require(
        "cubes",
        MAJOR,
        cubes,
        count("Block", blocks) & size("Block", "long", edge, 0.005) & is_block("Block") & separate("Block"),
    )
    d.require("materials", SECONDARY, cubes, made_of("Block", paint) & made_of("Tray", wood))
    d.require(
        "start_above",
        SECONDARY,
        cubes,
        within_box("Block", (-half, -half, 0.4), (half, half, 9), "over the tray, 0.4 m up"),
    )
    d.require("simulated", MAJOR, fall, simulated("Block", last))
    inside = within_box("Block", (-half, -half, 0), (half, half, wall + 1.5 * edge), "in the tray")
    d.require("lands_in_tray", MAJOR, rest, at_frame(last, inside) & count("Tray", 1))
    d.require(
        "comes_to_rest",
        SECONDARY,
        rest,
        timeline(1, last, "Block") & still("Block", last - 4, last, 0.004) & count("Tray", 1),
    )
    d.require("presentation", DETAIL, shot, presented("Tray", "Block"))

    keyed = animate(["Block"], (0, 0, 0), [(1, 0, 0, 0, 0, 0, 0), (12, 0, 0, -0.4, 0, 0, 0)])
    d.flaw("falls_through_the_tray", "lands_in_tray", changed(d.plan, "rigid_bodies", passive=[]))
    d.flaw("keyframed_fall", "simulated", [*scene, keyed, Step("play_until", last=last)])
    d.flaw("no_physics", "simulated", without(d.plan, "rigid_bodies"))
