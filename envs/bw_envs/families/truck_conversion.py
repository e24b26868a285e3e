"""A box truck that is converted to a tanker, after drawings of the result."""

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, is_round
from bw_envs.checks.placement import on_ground, touches
from bw_envs.checks.reference import cleared, like_drawing, unchanged
from bw_envs.draft import MAJOR, SECONDARY, Draft
from bw_envs.looks import BLACK, COLOURS, GREY, STEEL, WHITE, YELLOW, Look
from bw_envs.plan import Plan, Shape, Step, box, changed, joined, rod, without

_SCREEN = Look("windscreen", "车窗", "#1d2c3a", roughness=0.05)


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode, d.references = "Vehicles & Machinery", "modify", ("photo", "drawing")
    livery, bed, tank = (
        d.random.choice(COLOURS),
        d.millimetres(4000, 5000, 500),
        d.millimetres(1500, 2000, 250),
    )
    axles = [bed - 2.1] if d.random.random() < 0.6 else [bed - 2.1, bed - 3.3]

    d.say(
        [
            "A dairy is buying this box truck and having it converted to a tanker.",
            "Our fleet configurator has this box truck, and needs the tanker version too.",
        ],
        [
            "一家乳品厂买下了这辆厢式货车，要把它改装成罐车。",
            "我们的车队配置器里已有这辆厢式货车，还需要罐车版本。",
        ],
    )
    d.say(
        "inputs/photo.png, inputs/front.png and inputs/side.png show the result.",
        "改装后的样子见 inputs/photo.png、inputs/front.png 和 inputs/side.png。",
    )
    swap = d.say(
        "Replace the cargo box by a round, bare steel tank that lies on the chassis, sized as drawn.",
        "请拆掉货厢，换成一个躺在底盘上的圆柱形裸钢罐体，尺寸按图纸。",
    )
    wheels = d.say(
        "Add the wheels that the drawings show, like the others and on the ground.",
        "按图纸增加车轮，样式与原有车轮相同，并且着地。",
    )
    paint = d.say("Paint the cab as in the photo.", "驾驶室按照片重新喷漆。")
    keep = d.say(
        "The cab keeps its shape, and the chassis, the windows and the headlamps stay as they are.",
        "驾驶室的形状不变，底盘、车窗和前灯保持原样。",
    )

    def axle(y: float) -> list[Shape]:
        return [
            shape
            for s in (-1, 1)
            for shape in joined(
                rod("Wheel", 1.0, (s * 0.7, y, 0.5), (s * 1.1, y, 0.5), BLACK, bevel=0.09),
                rod("Wheel", 0.5, (s * 1.05, y, 0.5), (s * 1.12, y, 0.5), GREY),
            )
        ]

    cab = [(-2.0, 1.05), (-0.2, 1.05), (-0.2, 2.8), (-1.7, 2.8), (-2.0, 1.9)]
    glass = [(-1.86, 1.95), (-0.9, 1.95), (-0.9, 2.6), (-1.64, 2.6)]
    d.start = [
        *joined(
            box("Chassis", (1.4, bed + 2, 0.55), (0, bed / 2 - 1, 0.5), GREY),
            box("Chassis", (2.2, 0.25, 0.4), (0, -2.0, 0.6), GREY),
        ),
        Shape("Cab", "prism", (2.1,) * 3, (0, 0, 0), WHITE, (0, 0, 90), cab, bevel=0.07),
        *(
            Shape("Window", "prism", (0.02,) * 3, (s * 1.055, 0, 0), _SCREEN, (0, 0, 90), glass)
            for s in (-1, 1)
        ),
        Shape("Window", "box", (1.8, 0.02, 0.7), (0, -1.865, 2.33), _SCREEN, (-18.4, 0, 0)),
        *(rod("Headlamp", 0.26, (s * 0.75, -1.98, 1.35), (s * 0.75, -2.04, 1.35), YELLOW) for s in (-1, 1)),
        *axle(-1.1),
        *axle(bed - 0.9),
        box("Cargo", (2.3, bed, 2.5), (0, bed / 2, 1.05), WHITE),
        Step("studio", azimuth=52, elevation=14),
    ]
    barrel = rod("Tank", tank, (0, 0.1, 1.05 + tank / 2), (0, bed, 1.05 + tank / 2), STEEL, bevel=0.15)
    added: Plan = [shape for y in axles for shape in axle(y)]
    d.plan = [Step("remove", part="Cargo"), barrel, *added, Step("repaint", part="Cab", look=livery)]
    d.counts = {"Cargo": 0}

    drawings = "front.png and side.png"
    d.require(
        "box_gone", MAJOR, swap, cleared("the cargo box", (-1.2, 0, 3.4), (1.2, bed, 3.6), beside="Chassis")
    )
    d.require("tank_size", MAJOR, drawings, like_drawing("Tank") & is_round("Tank"))
    d.require("tank_mounted", MAJOR, swap, touches("Tank", "Chassis") & made_of("Tank", STEEL))
    d.require(
        "wheels",
        MAJOR,
        wheels,
        count("Wheel", 4 + 2 * len(axles)) & like_drawing("Wheel") & on_ground("Wheel"),
    )
    d.require("livery", MAJOR, paint, made_of("Cab", livery))
    d.require("cab_stays", SECONDARY, keep, unchanged("Cab", material=False), keeps=True)
    d.require(
        "rest_stays",
        MAJOR,
        keep,
        unchanged("Chassis") & unchanged("Window") & unchanged("Headlamp"),
        keeps=True,
    )

    d.flaw("tank_inside_the_box", "box_gone", without(d.plan, "remove"))
    d.flaw("no_new_wheels", "wheels", without(d.plan, "Wheel"))
    d.flaw("square_tank", "tank_size", changed(d.plan, "Tank", kind="box"))
    d.flaw("headlamps_deleted", "rest_stays", [*d.plan, Step("remove", part="Headlamp")])
