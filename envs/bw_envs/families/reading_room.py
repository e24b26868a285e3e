"""A small study seen from inside, with requirements on its light and its camera."""

import yaml

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import box_size, size, size_between
from bw_envs.checks.interior import camera_inside, encloses, warm_light_in, window
from bw_envs.checks.placement import at_places, centred, on_ground, touches, within_box
from bw_envs.checks.staging import presented
from bw_envs.draft import MAJOR, SECONDARY, Draft
from bw_envs.furniture import chair, pendant
from bw_envs.looks import BEECH, BLUE, COLOURS, GREEN, ORANGE, RED, WALNUT, WHITE, YELLOW
from bw_envs.plan import Plan, Step, box, changed, corners, joined, shifted, without


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category = "Architecture & Interiors"
    width, depth, height = (
        d.millimetres(3200, 4000, 200),
        d.millimetres(3600, 4400, 200),
        d.millimetres(2500, 2800, 100),
    )
    x, pane, desk = (
        d.millimetres(-400, 400, 200),
        d.millimetres(1200, 1600, 200),
        d.millimetres(1200, 1600, 100),
    )
    eye, weave, poster = (
        d.millimetres(1200, 1600, 100),
        d.random.choice([RED, BLUE, GREEN]),
        d.random.random() < 0.6,
    )
    y = round(depth / 2 - 0.4, 2)
    d.viewpoints = ((0, 0, 1.5), (x + 0.9, y - 1.0, 0.5), (x - 0.9, y - 1.0, 2.2))

    d.say(
        [
            "We are turning a spare room into a study, and the owners want to see it before they order anything.",
            "Our library is fitting out a quiet room for one reader, and the committee has asked for a picture.",
        ],
        [
            "我们要把一间空房改成书房，业主想在下单之前先看到效果。",
            "图书馆要布置一间单人静读室，委员会希望先看一张效果图。",
        ],
    )
    shell = d.say(
        "Build the Room (floor, four walls and ceiling), centred on the origin, with the inside sizes and the "
        "window opening in the back (+Y) wall that inputs/room.yaml gives.",
        "请建出 Room（地面、四面墙和天花板），以原点为中心，内部尺寸和后墙（+Y）上的窗洞见 inputs/room.yaml。",
    )
    table = d.say(
        "A wooden desk on legs stands where the file says, with a chair, 0.8 to 1 m tall, on the floor within "
        "1 m in front of it.",
        "一张带腿的木书桌放在文件指定的位置，桌前 1 米以内的地面上放一把高 0.8 至 1 米的椅子。",
    )
    rug = d.say(f"A {weave.name} rug lies in the middle of the floor.", f"地面正中铺一块{weave.zh}地毯。")
    lamp = d.say(
        "A pendant lamp, 0.3 to 0.5 m wide, hangs by its cord from the ceiling over the middle of the desk, "
        "and a warm light shines down from it.",
        "书桌正上方有一盏宽 0.3 至 0.5 米的吊灯，用灯线吊在天花板上，向下发出暖色光。",
    )
    shot = d.say(
        f"Put the camera inside the room, {eye:g} m above the floor, with a lens of 18 to 28 mm, looking at the desk.",
        f"相机放在室内，离地 {eye:g} 米，焦距 18 至 28 mm，对着书桌。",
    )
    d.files["room.yaml"] = yaml.safe_dump(
        {
            "unit": "m",
            "room": {"width_x": width, "depth_y": depth, "height": height},
            "window": {"centre_x": x, "width": pane, "height": 1.1, "sill_above_floor": 1.0},
            "desk": {"centre": [x, y], "width_x": desk, "depth_y": 0.7, "height": 0.75},
            "rug": {"width_x": 2.0, "depth_y": 1.4},
        },
        sort_keys=False,
    )

    def room(opening: float) -> Plan:
        left, right, back = x - opening / 2, x + opening / 2, depth / 2 + 0.05
        spans = [
            (-width / 2, left, 0, height),
            (right, width / 2, 0, height),
            (left, right, 0, 1),
            (left, right, 2.1, height),
        ]
        return [
            *joined(
                box("Room", (width + 0.2, depth + 0.2, 0.1), (0, 0, -0.1), BEECH, bevel=0),
                box("Room", (width + 0.2, depth + 0.2, 0.1), (0, 0, height), WHITE, bevel=0),
                box("Room", (width, 0.1, height), (0, -back, 0), WHITE, bevel=0),
                *(
                    box("Room", (0.1, depth + 0.2, height), (s * (width / 2 + 0.05), 0, 0), WHITE, bevel=0)
                    for s in (-1, 1)
                ),
                *(
                    box("Room", (b - a, 0.1, top - z), ((a + b) / 2, back, z), WHITE, bevel=0)
                    for a, b, z, top in spans
                ),
            )
        ]

    legs = [
        box("Desk", (0.05, 0.05, 0.71), (x + a, y + b, 0), WALNUT) for a, b in corners(desk / 2 - 0.06, 0.29)
    ]
    rest: Plan = [
        *joined(box("Desk", (desk, 0.7, 0.04), (x, y, 0.71), WALNUT), *legs),
        *chair((x - 0.1, y - 0.62, 0), 168, WALNUT),
        box("Rug", (2.0, 1.4, 0.012), (0, 0, 0), weave),
        *pendant("Lamp", (x, y, 1.65), height, d.random.choice([GREEN, ORANGE])),
        *(
            box(
                "Book",
                (0.24 - 0.02 * n, 0.17, 0.03),
                (x + 0.35, y, 0.75 + 0.03 * n),
                look,
                turn=(0, 0, 14 * n),
            )
            for n, look in enumerate(COLOURS[:3])
        ),
        *(
            [box("Poster", (0.004, 0.6, 0.85), (0.002 - width / 2, y - 0.6, 1.1), YELLOW, bevel=0)]
            if poster
            else []
        ),
        Step("sky", color=(0.7, 0.82, 1.0), strength=2.0),
        Step("light", kind="AREA", energy=22, at=(0, -0.6, height - 0.05), target=(0, -0.5, 0), size=2),
        Step("camera", at=(width / 2 - 0.5, y - 2.6, eye), target=(x - 0.3, y, 1.1), lens=24),
    ]
    bulb = Step(
        "light", kind="POINT", energy=18, at=(x, y, 1.7), target=(x, y, 0), color=(1, 0.72, 0.42), size=0.03
    )
    d.plan, d.counts = [*room(pane), *rest, bulb], {"Book": 0, "Poster": 0}

    d.require("room", MAJOR, shell, encloses("Room", width, depth, height))
    d.require("window", MAJOR, shell, window("Room", x, 1.0, pane, 1.1))
    d.require("desk_size", MAJOR, "room.yaml", box_size("Desk", desk, 0.7, 0.75))
    d.require("desk_place", MAJOR, table, at_places("Desk", [(x, y)], 0.05) & on_ground("Desk"))
    d.require("desk_wood", SECONDARY, table, made_of("Desk", WALNUT))
    seat = within_box(
        "Chair", (x - desk / 2, y - 1.4, -1), (x + desk / 2, y + 0.3, 2), "in front of the desk"
    )
    d.require("chair", MAJOR, table, seat & size_between("Chair", "tall", 0.8, 1.0) & on_ground("Chair"))
    d.require("rug", SECONDARY, rug, size("Rug", "wide", 2.0) & size("Rug", "deep", 1.4) & centred("Rug"))
    d.require("rug_colour", SECONDARY, rug, made_of("Rug", weave))
    d.require(
        "lamp",
        MAJOR,
        lamp,
        touches("Lamp", "Room") & centred("Lamp", over="Desk") & size_between("Lamp", "wide", 0.3, 0.5),
    )
    d.require("warm_light", MAJOR, lamp, warm_light_in("Lamp"))
    d.require("camera", MAJOR, shot, camera_inside("Room", eye, (18, 28)) & presented("Desk", whole=False))

    d.flaw("slit_for_a_window", "window", [*room(0.3), *rest, bulb])
    d.flaw("cold_light", "warm_light", [*room(pane), *rest, bulb.but(color=(0.6, 0.8, 1))])
    d.flaw("camera_outside", "camera", changed(d.plan, "camera", at=(0, -depth, eye)))
    d.flaw("lamp_in_mid_air", "lamp", shifted(d.plan, (0, 0, -0.2), "Lamp"))
    d.flaw("no_chair", "chair", without(d.plan, "Chair"))
