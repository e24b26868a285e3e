"""A low stool on casters, from a spec sheet. The trap is to count the caster in the leg's length."""

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, is_round, size
from bw_envs.checks.placement import in_ring, on_ground, rests_on, touches
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft, mm
from bw_envs.looks import BRASS, COLOURS, GREY, WOODS
from bw_envs.plan import Plan, Shape, Step, around, changed, cylinder, rod, shifted, without


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category = "Products & Manufacturing"
    legs, wood, cloth = d.random.choice([3, 4, 4, 5]), d.random.choice(WOODS), d.random.choice(COLOURS)
    leg, girth, caster = d.millimetres(130, 220), d.millimetres(32, 44, 2), d.millimetres(44, 56, 2)
    seat, slab, pad = d.millimetres(300, 400, 20), d.millimetres(24, 36, 2), d.millimetres(40, 60)
    circle, padded = seat - 0.09, d.random.random() < 0.6

    d.say(
        [
            "We are adding a low rolling stool to our workshop range and need a model for the catalogue.",
            "A shoe shop has ordered fitting stools from us, and wants to see one before we cut any timber.",
        ],
        [
            "我们的工坊系列要新增一款带脚轮的矮凳，需要一个用于产品目录的模型。",
            "一家鞋店向我们订购试鞋凳，希望在开料之前先看到效果。",
        ],
    )
    build = d.say(
        f"It has a round {wood.name} seat on {legs} upright, round wooden legs, each standing on a brass caster.",
        f"圆形{wood.zh}座板下有 {legs} 条竖直的圆木腿，每条腿立在一个黄铜脚轮上。",
    )
    d.say("The sizes are in inputs/spec.md.", "尺寸见 inputs/spec.md。")
    shot = d.say(
        "Light it, and set up a camera that shows the whole stool.",
        "请布好灯光，并架设一台能看到整张凳子的相机。",
    )
    spec = {
        "seat": d.text(
            f"Seat: {mm(seat)} in diameter and {mm(slab)} thick.", f"座板：直径 {mm(seat)}，厚 {mm(slab)}。"
        ),
        "leg": d.text(
            f"Legs: {mm(leg)} of wood from the caster to the underside of the seat, {mm(girth)} in diameter.",
            f"凳腿：从脚轮顶到座板底面的木质部分长 {mm(leg)}，直径 {mm(girth)}。",
        ),
        "ring": d.text(
            f"The legs' centres are evenly spaced on a circle of {mm(circle)} diameter, concentric with the seat.",
            f"各凳腿的中心均布在与座板同心、直径 {mm(circle)} 的圆上。",
        ),
        "caster": d.text(
            f"Casters: {mm(caster)} tall from the floor to the leg, wheel and fork together.",
            f"脚轮：含轮子与支架，从地面到凳腿高 {mm(caster)}。",
        ),
    }
    if padded:
        spec["pad"] = d.text(
            f"Cushion: {cloth.name}, {mm(pad)} thick, lying on the seat and covering most of it.",
            f"坐垫：{cloth.zh}，厚 {mm(pad)}，放在座板上并盖住其大部分。",
        )
    d.files["spec.md"] = d.text("# Stool\n\n", "# 矮凳\n\n") + "".join(
        f"- {line}\n" for line in spec.values()
    )

    def stool(wooden: float) -> Plan:
        feet, wheel = around(legs, circle / 2, 20), 0.72 * caster
        plan: Plan = []
        for x, y in feet:
            fork = [
                (-0.011, wheel / 2 - 0.004),
                (0.003, wheel / 2 - 0.005),
                (0.014, 0.86 * caster),
                (-0.01, 0.86 * caster),
            ]
            plan += [
                rod(
                    "Caster",
                    wheel,
                    (x - 0.004, y - 0.007, wheel / 2),
                    (x - 0.004, y + 0.007, wheel / 2),
                    BRASS,
                    bevel=0.003,
                ),
                cylinder("Caster", girth, 0.2 * caster, (x, y, 0.8 * caster), BRASS, extra=True),
                *(
                    Shape(
                        "Caster",
                        "prism",
                        (0.02, 0.003, 0.02),
                        (x, y + side, 0),
                        BRASS,
                        points=fork,
                        extra=True,
                    )
                    for side in (-0.0083, 0.0083)
                ),
            ]
        plan += [cylinder("Leg", girth, wooden, (x, y, caster), wood) for x, y in feet]
        plan.append(cylinder("Seat", seat, slab, (0, 0, caster + wooden), wood, bevel=0.006))
        if padded:
            plan.append(
                cylinder("Cushion", seat - 0.02, pad, (0, 0, caster + wooden + slab), cloth, bevel=0.45 * pad)
            )
        return [*plan, Step("studio", elevation=14)]

    d.plan = stool(leg)
    d.require("legs", MAJOR, build, count("Leg", legs) & is_round("Leg"))
    d.require("leg_length", MAJOR, spec["leg"], size("Leg", "tall", leg))
    d.require("leg_diameter", SECONDARY, spec["leg"], size("Leg", "in diameter", girth))
    d.require("leg_circle", SECONDARY, spec["ring"], in_ring("Leg", "Seat", circle))
    d.require(
        "seat_size", MAJOR, spec["seat"], size("Seat", "in diameter", seat) & size("Seat", "tall", slab)
    )
    d.require("seat_round", SECONDARY, build, is_round("Seat"))
    d.require("seat_on_legs", MAJOR, build, touches("Leg", "Seat") & rests_on("Seat", "Leg", sunk=slab))
    d.require("casters", MAJOR, build, count("Caster", legs) & rests_on("Leg", "Caster", sunk=0.003))
    d.require("caster_height", SECONDARY, spec["caster"], size("Caster", "tall", caster))
    d.require("on_floor", MAJOR, spec["caster"], on_ground("Caster"))
    d.require("wood", MAJOR, build, made_of("Leg", wood) & made_of("Seat", wood))
    d.require("brass", MAJOR, build, made_of("Caster", BRASS))
    if padded:
        cushion = made_of("Cushion", cloth) & size("Cushion", "tall", pad) & rests_on("Cushion", "Seat")
        d.require("cushion", SECONDARY, spec["pad"], cushion)
    d.require("presentation", DETAIL, shot, presented("Seat", "Leg", "Caster"))

    d.flaw("caster_counted_in_leg", "leg_length", stool(leg - caster))
    d.flaw("floating", "on_floor", shifted(d.plan, (0, 0, 0.04)))
    d.flaw("plastic_casters", "brass", changed(d.plan, "Caster", look=GREY))
    d.flaw("no_casters", "casters", without(d.plan, "Caster"))
