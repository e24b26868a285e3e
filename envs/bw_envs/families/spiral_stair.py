"""A spiral stair from a table of parameters, whose treads must stay procedural."""

import math

import numpy as np
import yaml

from bw_envs.checks.core import Check, all_of, measures, pieces, together, within
from bw_envs.checks.editability import generated
from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, is_round, size
from bw_envs.checks.placement import centred, on_ground, touches
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft
from bw_envs.looks import BLACK, STEEL, WHITE, WOODS
from bw_envs.plan import Plan, Shape, Step, changed, cylinder
from bw_reward import Finding
from bw_reward.local.work import Work


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category = "Procedural & Game Assets"
    treads, rise, radius = d.random.randint(10, 15), d.millimetres(180, 210), d.millimetres(700, 1000, 50)
    way, angle = d.random.choice([1, -1]), d.random.choice([24, 27, 30])
    wood, metal, tall = (
        d.random.choice(WOODS),
        d.random.choice([BLACK, WHITE, STEEL]),
        round(treads * rise + 0.9, 2),
    )

    d.say(
        [
            "We sell spiral stairs to measure, and need a model that our sales team can adjust.",
            "Our level designers want a spiral stair whose number of steps they can change with one field.",
        ],
        [
            "我们定制销售旋转楼梯，需要一个销售团队可以自行调整的模型。",
            "关卡设计师想要一座只改一个数值就能增减级数的旋转楼梯。",
        ],
    )
    build = d.say(
        f"Wedge-shaped wooden treads wind round a round {metal.name} pole that stands on the ground at the origin, "
        "each fixed to it, with the values in inputs/stair.yaml.",
        f"楔形木踏板绕着一根立在地面原点处的{metal.zh}圆柱盘旋而上，每级都固定在柱子上，参数见 inputs/stair.yaml。",
    )
    live = d.say(
        "Model one tread, and repeat it with a live Array modifier or with geometry nodes.",
        "只建一级踏板，再用实时的阵列修改器或几何节点重复生成。",
    )
    shot = d.say(
        "A handrail is welcome. Light it, and frame all of it.", "可以加上扶手。请布光，并让整座楼梯入画。"
    )
    d.files["stair.yaml"] = yaml.safe_dump(
        {
            "unit": "m",
            "pole": {"diameter": 0.14, "height": tall},
            "treads": {
                "count": treads,
                "thickness": 0.04,
                "outer_radius": radius,
                "top_of_first": rise,
                "rise": rise,
                "turn_degrees": angle,
                "going_up_seen_from_above": "anticlockwise" if way > 0 else "clockwise",
            },
        },
        sort_keys=False,
    )

    def polar(r: float, degrees: float) -> tuple[float, float]:
        return r * math.cos(math.radians(degrees - 90)), r * math.sin(math.radians(degrees - 90))

    wedge = [
        polar(0.03, -70),
        *(polar(radius, (angle + 4) * (n / 6 - 0.5)) for n in range(7)),
        polar(0.03, 70),
    ]
    rail = [
        (*polar(radius - 0.05, way * angle * n / 4), rise * (1 + n / 4) + 0.85)
        for n in range(-1, 4 * treads - 2)
    ]
    model: Plan = [
        cylinder("Pole", 0.14, tall, (0, 0, 0), metal),
        Shape("Tread", "prism", (0.04,) * 3, (0, 0, rise - 0.02), wood, (-90, 0, 0), wedge, bevel=0.004),
        cylinder("Baluster", 0.02, 0.85, (*polar(radius - 0.05, 0), rise), metal),
        Shape("Handrail", "tube", (0.045,) * 3, (0, 0, 0), metal, points=rail),
        Step("spiral", parts=["Tread", "Baluster"], count=treads, rise=rise, degrees=way * angle),
    ]
    d.plan, d.counts = [*model, Step("studio", elevation=16)], {"Tread": treads, "Baluster": 0, "Handrail": 0}

    d.require(
        "pole", MAJOR, build, size("Pole", "tall", tall) & size("Pole", "wide", 0.14) & is_round("Pole")
    )
    d.require("pole_stands", SECONDARY, build, on_ground("Pole") & centred("Pole"))
    d.require("treads", MAJOR, "stair.yaml", count("Tread", treads) & size("Tread", "tall", 0.04))
    d.require("rise_and_radius", MAJOR, "stair.yaml", _climbs(rise, radius))
    d.require("winding", MAJOR, "stair.yaml", _winds(way * angle))
    d.require("fixed_to_pole", MAJOR, build, touches("Tread", "Pole"))
    d.require("procedural", MAJOR, live, generated("Tread"))
    d.require("materials", SECONDARY, build, made_of("Tread", wood) & made_of("Pole", metal))
    d.require("presentation", DETAIL, shot, presented("Pole", "Tread"))

    d.flaw("modifier_applied", "procedural", [*d.plan, Step("bake", part="Tread")])
    d.flaw("winds_the_other_way", "winding", changed(d.plan, "spiral", degrees=-way * angle))
    d.flaw("too_shallow", "rise_and_radius", changed(d.plan, "spiral", rise=0.8 * rise))


def _climbs(rise: float, radius: float) -> Check:
    def measure(work: Work) -> Finding:
        solids = sorted((piece.solid for piece in pieces(work, "Tread")), key=lambda solid: solid.box[1, 2])
        tops = [
            measures(f"the top of tread {n}", each.box[1, 2], n * rise, 0.01)
            for n, each in enumerate(solids, 1)
        ]
        reach = float(np.linalg.norm(solids[0].triangles[..., :2], axis=2).max())
        return all_of(
            [min(tops, key=lambda top: top.closeness), measures("the outer radius", reach, radius, 0.03)]
        )

    claim = f"The treads rise by {rise:g} m each, and reach {radius:g} m from the axis."
    return together(("Tread",), claim, "proportion_scale", measure)


def _winds(degrees: float) -> Check:
    def measure(work: Work) -> Finding:
        solids = sorted((piece.solid for piece in pieces(work, "Tread")), key=lambda solid: solid.box[1, 2])
        middles = np.array(
            [np.average(each.triangles.mean(axis=1), axis=0, weights=each.areas) for each in solids]
        )
        steps = np.diff(np.degrees(np.unwrap(np.arctan2(middles[:, 1], middles[:, 0]))))
        worst = float(max(steps, key=lambda step: abs(step - degrees)))
        return within(
            worst - degrees, 1.5, 30, f"a tread turns {worst:.0f} degrees from the last, of {degrees}"
        )

    return together(("Tread",), f"Each tread turns by {degrees} degrees about +Z.", "layout_spatial", measure)
