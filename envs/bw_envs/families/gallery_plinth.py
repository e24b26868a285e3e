"""A ball on a plinth. Two primitives and two materials solve it, so small policies can learn it."""

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import is_block, is_round, size
from bw_envs.checks.placement import centred, on_ground, rests_on
from bw_envs.draft import MAJOR, SECONDARY, Draft, mm
from bw_envs.looks import BLACK, COLOURS, WHITE
from bw_envs.plan import Step, ball, box, changed, shifted


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.polished = "Art & Animation", False
    width, height, diameter = (
        d.millimetres(300, 700, 100),
        d.millimetres(400, 1200, 100),
        d.millimetres(200, 600, 100),
    )
    paint, glaze = d.random.choice([WHITE, BLACK]), d.random.choice(COLOURS)
    d.numbers = {"plinth_width": width, "plinth_height": height, "ball_diameter": diameter}
    for name, look in (("plinth", paint), ("ball", glaze)):
        d.numbers |= {f"{name}_{channel}": value for channel, value in zip("rgb", look.linear, strict=True)}

    d.say(
        [
            "Our gallery is planning a ceramics show, and we need one exhibit blocked out for the floor plan.",
            "The curator wants to judge sight lines in the foyer, so please block out the piece that will stand there.",
        ],
        [
            "画廊正在筹备陶艺展，需要先做出一件展品的体块，用于平面布置。",
            "策展人想评估门厅的视线，请把将要摆在那里的展品做成体块。",
        ],
    )
    plinth = d.say(
        f"The plinth is a block {mm(width)} square and {mm(height)} tall, standing on the floor at the origin.",
        f"展台是一个长方体，底面为边长 {mm(width)} 的正方形，高 {mm(height)}，立在地面原点处。",
    )
    piece = d.say(
        f"A ceramic ball, {mm(diameter)} in diameter, rests on the middle of its top.",
        f"展台顶面正中放着一个直径 {mm(diameter)} 的陶瓷球。",
    )
    colours = d.say(
        f"The plinth is {paint.name} (linear RGB {paint.linear}) and the ball is {glaze.name} ({glaze.linear}).",
        f"展台为{paint.zh}（线性 RGB {paint.linear}），球为{glaze.zh}（{glaze.linear}）。",
    )

    d.plan = [
        box("Plinth", (width, width, height), (0, 0, 0), paint),
        ball("Ball", diameter, (0, 0, height + diameter / 2), glaze),
        Step("studio"),
    ]
    d.require("plinth_width", MAJOR, plinth, size("Plinth", "wide", width) & size("Plinth", "deep", width))
    d.require("plinth_height", MAJOR, plinth, size("Plinth", "tall", height))
    d.require("plinth_shape", SECONDARY, plinth, is_block("Plinth"))
    d.require("plinth_on_floor", MAJOR, plinth, on_ground("Plinth") & centred("Plinth"))
    d.require("ball_size", MAJOR, piece, size("Ball", "in diameter", diameter) & is_round("Ball", ball=True))
    d.require("ball_rests", MAJOR, piece, rests_on("Ball", "Plinth"))
    d.require("ball_centred", SECONDARY, piece, centred("Ball", over="Plinth"))
    d.require("plinth_colour", SECONDARY, colours, made_of("Plinth", paint))
    d.require("ball_colour", SECONDARY, colours, made_of("Ball", glaze))

    d.flaw("hovering_ball", "ball_rests", shifted(d.plan, (0, 0, 0.08), "Ball"))
    d.flaw("sunken_ball", "ball_rests", shifted(d.plan, (0, 0, -diameter / 3), "Ball"))
    d.flaw("round_plinth", "plinth_shape", changed(d.plan, "Plinth", kind="cylinder"))
