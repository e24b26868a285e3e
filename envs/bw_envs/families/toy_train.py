"""An animation in which a toy engine must meet its wagon."""

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import size, size_between
from bw_envs.checks.motion import at_frame, meet, passes, still, timeline
from bw_envs.checks.placement import at_places, rests_on
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft, mm
from bw_envs.looks import BEECH, BLACK, COLOURS
from bw_envs.plan import Plan, Shape, Step, animate, box, changed, corners, cylinder, joined, rod, without


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.frame = "Art & Animation", 1
    livery, paint = d.random.sample(COLOURS, 2)
    engine, wagon = d.millimetres(180, 240, 20), d.millimetres(140, 200, 20)
    start, wait = -d.millimetres(240, 300, 20), d.millimetres(200, 280, 20)
    arrival = d.random.choice([21, 25, 31, 37])
    last, stop = arrival + d.random.choice([6, 11]), wait - (wagon + engine) / 2

    d.say(
        [
            "We make wooden toys, and want a short clip for our shop window in which an engine fetches its wagon.",
            "For the title of a children's programme we need a toy engine that rolls up to a wagon.",
        ],
        [
            "我们是木制玩具厂，想为橱窗做一段小火车头去接车厢的短片。",
            "一档儿童节目的片头需要一辆玩具火车头驶向车厢。",
        ],
    )
    track = d.say(
        "The track is a wooden strip 900 mm long along X, 120 mm wide and 15 mm thick, on the ground at the origin.",
        "轨道是一条木板，沿 X 方向长 900 mm、宽 120 mm、厚 15 mm，放在地面原点处。",
    )
    cars = d.say(
        f"On it stand, on their wheels, a {livery.name} engine {mm(engine)} long with boiler, cab and funnel, and "
        f"a {paint.name} open wagon {mm(wagon)} long, each about 90 mm wide; the engine is 120 to 180 mm tall.",
        f"轨道上停着带轮子的{livery.zh}火车头（长 {mm(engine)}，"
        f"有锅炉、驾驶室和烟囱）和{paint.zh}敞车（长 {mm(wagon)}），"
        "宽度均约 90 mm；火车头高 120 至 180 mm。",
    )
    begin = d.say(
        f"At frame 1 the engine's centre is at X = {mm(start)}, and the wagon's at X = {mm(wait)}, where it stays.",
        f"第 1 帧时火车头中心位于 X = {mm(start)}，车厢中心位于 X = {mm(wait)} 并始终不动。",
    )
    roll = d.say(
        f"The engine rolls along the track, is halfway at frame {(arrival + 1) // 2}, and just touches the wagon "
        f"at frame {arrival}, where it waits until the clip ends at frame {last}.",
        f"火车头沿轨道行驶，第 {(arrival + 1) // 2} 帧走到一半，第 {arrival} 帧刚好碰到车厢，"
        f"随后停住，直到第 {last} 帧短片结束。",
    )
    shot = d.say("Light it, and frame the whole track.", "请布光，并让整条轨道入画。")

    def wheels(part: str, x: float, length: float) -> list[Shape]:
        spots = corners(length / 2 - 0.035, 0.035)
        return [rod(part, 0.044, (x + a, b, 0.037), (x + a, b * 1.28, 0.037), BLACK) for a, b in spots]

    sides = [((wagon, 0.008, 0.045), 0, b) for b in (-0.031, 0.031)] + [
        ((0.008, 0.06, 0.045), a * (wagon / 2 - 0.004), 0) for a in (-1, 1)
    ]
    toys: Plan = [
        box("Track", (0.9, 0.12, 0.015), (0, 0, 0), BEECH),
        *joined(
            box("Engine", (engine, 0.07, 0.03), (start, 0, 0.032), livery),
            box("Engine", (0.065, 0.07, 0.08), (start - engine / 2 + 0.035, 0, 0.062), livery),
            box("Engine", (0.07, 0.085, 0.012), (start - engine / 2 + 0.035, 0, 0.142), livery),
            rod(
                "Engine",
                0.06,
                (start - engine / 2 + 0.06, 0, 0.088),
                (start + engine / 2 - 0.01, 0, 0.088),
                livery,
            ),
            cylinder("Engine", 0.02, 0.04, (start + engine / 2 - 0.04, 0, 0.112), BLACK, taper=1.5),
            *wheels("Engine", start, engine),
        ),
        *joined(
            box("Wagon", (wagon, 0.07, 0.03), (wait, 0, 0.032), paint),
            *(box("Wagon", sizes, (wait + a, b, 0.062), paint) for sizes, a, b in sides),
            *wheels("Wagon", wait, wagon),
        ),
    ]

    def run(distance: float) -> list[tuple[float, ...]]:
        return [(1, 0, 0, 0, 0, 0, 0), (arrival, distance, 0, 0, 0, 0, 0)]

    d.plan = [
        *toys,
        Step("studio", azimuth=22),
        animate(["Engine"], (start, 0, 0), run(stop - start)),
        Step("play_until", last=last),
    ]
    d.require(
        "track",
        SECONDARY,
        track,
        size("Track", "wide", 0.9) & size("Track", "deep", 0.12) & made_of("Track", BEECH),
    )
    d.require(
        "lengths",
        MAJOR,
        cars,
        size("Engine", "wide", engine)
        & size("Wagon", "wide", wagon)
        & size_between("Engine", "tall", 0.12, 0.18),
    )
    d.require(
        "colours",
        SECONDARY,
        cars,
        made_of("Engine", livery, share=0.35) & made_of("Wagon", paint, share=0.35),
    )
    d.require(
        "on_track", MAJOR, cars, rests_on("Wagon", "Track") & at_frame(arrival, rests_on("Engine", "Track"))
    )
    d.require(
        "start",
        SECONDARY,
        begin,
        at_places("Engine", [(start, 0)], 0.01) & at_places("Wagon", [(wait, 0)], 0.01),
    )
    d.require(
        "halfway",
        MAJOR,
        roll,
        passes("Engine", {(arrival + 1) // 2: ((start + stop) / 2, 0, 0)}, 0.02, axes=(0, 1)),
    )
    d.require("they_meet", MAJOR, roll, meet("Engine", "Wagon", arrival, earlier=(arrival + 1) // 2))
    d.require(
        "waits",
        SECONDARY,
        roll,
        timeline(1, last, "Engine") & still("Engine", arrival, last) & still("Wagon", 1, last),
    )
    d.require("presentation", DETAIL, shot, presented("Track", "Engine", "Wagon"))

    d.flaw("missed_meeting", "they_meet", changed(d.plan, "animate", keys=run(stop - start - 0.03)))
    d.flaw("runs_through_the_wagon", "they_meet", changed(d.plan, "animate", keys=run(stop - start + 0.06)))
    d.flaw("keys_that_move_nothing", "halfway", changed(d.plan, "animate", keys=run(0)))
    d.flaw("not_animated", "halfway", without(d.plan, "animate"))
