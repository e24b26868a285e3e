"""A dining corner in which the table grows and the chairs change, and all else must stay."""

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import box_size, top_at
from bw_envs.checks.placement import at_places, centred, on_ground, touches
from bw_envs.checks.reference import unchanged
from bw_envs.draft import MAJOR, SECONDARY, Draft, mm
from bw_envs.furniture import chair
from bw_envs.looks import BLACK, COLOURS, GREY, STEEL, WHITE, WOODS, Look
from bw_envs.plan import Plan, Step, box, corners, cylinder, joined, lathe, without


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode = "Architecture & Interiors", "modify"
    wood, paint, per_side = d.random.choice(WOODS), d.random.choice(COLOURS), d.random.choice([1, 2])
    old, deep = d.millimetres(1200, 1400, 100), d.millimetres(800, 900, 50)
    new = old + d.millimetres(500, 800, 100)

    d.say(
        [
            "The family liked this dining corner, but they now expect more guests.",
            "This is the dining corner from our last presentation, and the client has come back with changes.",
        ],
        ["这家人很喜欢这个用餐区，不过现在客人变多了。", "这是上次方案里的用餐区，客户提出了几处修改。"],
    )
    longer = d.say(
        f"Lengthen the tabletop along X to {mm(new)} about its centre, keeping its depth, thickness and height.",
        f"请以桌面中心为基准，沿 X 方向把桌面加长到 {mm(new)}，进深、厚度和高度不变。",
    )
    legs = d.say(
        "Move the four table legs outwards along X, so that their centres are again 100 mm from the ends.",
        "四条桌腿沿 X 方向外移，使其中心距桌面两端仍为 100 mm。",
    )
    steel = d.say("The table legs become bare steel.", "桌腿改为裸钢材质。")
    colour = d.say(f"Paint the chairs {paint.name}.", f"椅子漆成{paint.zh}。")
    keep = d.say(
        "The chairs stay where they are, and the rug, the sideboard and the vase stay exactly as they are.",
        "椅子的位置不变，地毯、餐边柜和花瓶保持原样。",
    )

    def table(length: float, metal: bool) -> Plan:
        posts = [box("Leg", (0.06, 0.06, 0.71), (x, y, 0), STEEL if metal else wood) for x, y in feet(length)]
        return [box("Tabletop", (length, deep, 0.04), (0, 0, 0.71), wood), *posts]

    def feet(length: float) -> list[tuple[float, float]]:
        return corners(length / 2 - 0.1, deep / 2 - 0.08)

    def chairs(look: Look) -> Plan:
        places = [((n - (per_side - 1) / 2) * 0.52, side) for n in range(per_side) for side in (-1, 1)]
        return [
            shape
            for x, side in places
            for shape in chair((x, side * (deep / 2 + 0.16), 0), 90 - 90 * side, look)
        ]

    doors = [box("Sideboard", (0.47, 0.02, 0.56), (0.49 * n, 1.44, 0.17), WHITE) for n in (-1, 0, 1)]
    stubs = [cylinder("Sideboard", 0.04, 0.15, (x, 1.65 + y, 0), BLACK) for x, y in corners(0.68, 0.14)]
    d.start = [
        *table(old, metal=False),
        *chairs(GREY),
        box("Rug", (3.0, 2.2, 0.004), (0, 0, 0), WHITE),
        *joined(box("Sideboard", (1.5, 0.4, 0.6), (0, 1.65, 0.15), wood), *doors, *stubs),
        lathe(
            "Vase",
            [(0, 0), (0.05, 0), (0.085, 0.06), (0.08, 0.13), (0.03, 0.21), (0.04, 0.27), (0, 0.25)],
            (0, 0, 0.75),
            BLACK,
        ),
        Step("studio", elevation=26, bounds=[(-1.3, -0.9, 0), (1.3, 1.5, 0.9)]),
    ]
    d.plan = [
        Step("stretch", part="Tabletop", factors=(new / old, 1, 1)),
        Step("move", part="Leg", by=((new - old) / 2, 0, 0), outward=True),
        Step("repaint", part="Leg", look=STEEL),
        Step("repaint", part="Chair", look=paint),
    ]
    d.alternative = [
        *(Step("remove", part=part) for part in ("Tabletop", "Leg", "Chair")),
        *table(new, True),
        *chairs(paint),
    ]

    d.require(
        "longer_top",
        MAJOR,
        longer,
        box_size("Tabletop", new, deep, 0.04) & top_at("Tabletop", 0.75) & centred("Tabletop"),
    )
    d.require(
        "legs_moved",
        MAJOR,
        legs,
        at_places("Leg", feet(new), 0.01) & touches("Leg", "Tabletop") & on_ground("Leg"),
    )
    d.require("steel_legs", MAJOR, steel, made_of("Leg", STEEL))
    d.require("painted_chairs", MAJOR, colour, made_of("Chair", paint))
    d.require("chairs_stay", SECONDARY, keep, unchanged("Chair", material=False), keeps=True)
    d.require(
        "rest_stays", MAJOR, keep, unchanged("Rug") & unchanged("Sideboard") & unchanged("Vase"), keeps=True
    )

    d.flaw("legs_left_behind", "legs_moved", without(d.plan, "move"))
    d.flaw("vase_deleted", "rest_stays", [*d.plan, Step("remove", part="Vase")])
    d.flaw("rug_painted_too", "rest_stays", [*d.plan, Step("repaint", part="Rug", look=paint)])
    d.flaw("chairs_moved", "chairs_stay", [*d.plan, Step("move", part="Chair", by=(0.1, 0, 0))])
