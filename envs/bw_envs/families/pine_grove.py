"""A grove round a pond, whose trees must be instances."""

import json
import math

from bw_envs.checks.core import Check, holds, pieces, together
from bw_envs.checks.editability import instanced
from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, size, size_between, top_at
from bw_envs.checks.placement import at_places, centred, clear_of, stands_on, touches
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft
from bw_envs.looks import BLUE, BROWN, GREEN, Look
from bw_envs.plan import Plan, Step, cylinder, joined
from bw_reward import Finding
from bw_reward.local.piece import length
from bw_reward.local.work import Work

_GRASS = Look("grass green", "草绿色", "#86a849", (55, 168), (0.2, 1.0), (0.12, 1.0), roughness=0.9)
_WATER = Look("blue", "蓝色", "#3d8fc4", (170, 252), BLUE.saturation, roughness=0.08)


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category = "Nature & Landscapes"
    trees, across, pond = d.random.randint(10, 22), d.random.choice([18, 20, 22]), d.random.choice([4, 5, 6])
    low, centre = d.random.choice([3, 4]), (d.random.randint(-2, 3), d.random.randint(-4, -2))
    high, shore = low + 2, pond / 2 + 1.5

    d.say(
        [
            "The parks department is planting a grove, and wants a model for the public consultation.",
            "We need a small woodland diorama for the map of a hiking app.",
        ],
        ["园林局要种一片小树林，需要一个用于公众咨询的模型。", "我们的徒步应用的地图需要一个小型林地沙盘。"],
    )
    site = d.say(
        "The ground is a round, grass-green slab that lies on Z = 0 at the origin, with a round blue pond on top, "
        "both as in inputs/site.json.",
        "场地是一块草绿色的圆形厚板，放在 Z = 0 的原点处，上面有一个蓝色圆形池塘，数据见 inputs/site.json。",
    )
    plant = d.say(
        "Plant on it as many green pines as the file says, about half as wide as they are tall, keeping to its "
        "heights and its distances, which are between centres.",
        "请按文件给出的数量在场地上种绿色的松树，树宽约为树高的一半，并遵守其中的高度和间距（均按中心计）。",
    )
    vary = d.say(
        "The tallest must be at least 1 m taller than the shortest.", "最高的树至少要比最矮的高 1 米。"
    )
    share = d.say(
        "We will swap the tree model later, so use instances or geometry nodes, not copies of the mesh.",
        "之后我们会替换树的模型，所以请使用实例或几何节点，不要复制网格。",
    )
    shot = d.say("Light it, and frame all of it.", "请布光，并让整个场地入画。")
    d.files["site.json"] = json.dumps(
        {
            "unit": "m",
            "ground": {"diameter": across, "thickness": 0.5},
            "pond": {"diameter": pond, "centre": centre},
            "trees": {
                "count": trees,
                "height": [low, high],
                "least_apart": 2.5,
                "least_from_pond_centre": shore,
            },
        },
        indent=2,
    )

    # A jittered hexagonal grid keeps the distances by construction.
    spots = [
        (2.9 * (i + j % 2 / 2) + d.random.uniform(-0.12, 0.12), 2.52 * j)
        for i in range(-5, 6)
        for j in range(-5, 6)
    ]
    spots = [
        spot
        for spot in spots
        if math.hypot(*spot) < across / 2 - 0.7 and math.dist(spot, centre) > shore + 0.1
    ]
    spots = sorted(spots, key=lambda spot: d.random.uniform(0, 9) - spot[1])[:trees]

    def grove(places: list[tuple[float, float]], z: float = 0.5, spread: float = 1.0) -> Plan:
        rows = [
            (x, y, z, low + 0.05 + spread * 1.9 * n / (len(places) - 1)) for n, (x, y) in enumerate(places)
        ]
        tiers = [
            cylinder("Tree", 0.46 - 0.11 * n, 0.38, (0, 0, 0.16 + 0.23 * n), GREEN, taper=0.06, bevel=0)
            for n in range(3)
        ]
        return [
            cylinder("Ground", across, 0.5, (0, 0, 0), _GRASS, bevel=0.12),
            cylinder("Pond", pond, 0.04, (*centre, 0.5), _WATER),
            *joined(cylinder("Tree", 0.07, 0.2, (0, 0, 0), BROWN, bevel=0), *tiers),
            Step(
                "scatter",
                part="Tree",
                places=rows,
                otherwise=Step("scatter_empties", part="Tree", places=rows),
            ),
            Step(
                "studio",
                azimuth=15,
                elevation=24,
                bounds=[(-0.4 * across, -0.4 * across, 0), (0.4 * across, 0.4 * across, high)],
            ),
        ]

    d.plan, d.counts = grove(spots), {"Tree": trees}
    d.require(
        "ground",
        SECONDARY,
        site,
        size("Ground", "wide", across) & top_at("Ground", 0.5, 0.05) & centred("Ground"),
    )
    d.require(
        "pond",
        SECONDARY,
        site,
        size("Pond", "wide", pond) & at_places("Pond", [centre], 0.2) & touches("Pond", "Ground"),
    )
    d.require(
        "colours",
        SECONDARY,
        site,
        made_of("Ground", _GRASS, share=0.5) & made_of("Pond", _WATER) & made_of("Tree", GREEN, share=0.5),
    )
    d.require("tree_count", MAJOR, plant, count("Tree", trees))
    d.require("tree_heights", MAJOR, plant, size_between("Tree", "tall", low, high))
    d.require("heights_vary", SECONDARY, vary, _heights_vary())
    d.require("planted", MAJOR, plant, stands_on("Tree", "Ground", sunk=0.2))
    d.require("distances", MAJOR, plant, clear_of("Tree", "Tree", 2.5) & clear_of("Tree", "Pond", shore))
    d.require("instanced", MAJOR, share, instanced("Tree"))
    d.require("presentation", DETAIL, shot, presented("Tree", "Pond"))

    d.flaw("baked_copies", "instanced", [*d.plan, Step("bake", part="Tree")])
    d.flaw("tree_in_the_pond", "distances", grove([centre, *spots[1:]]))
    d.flaw("hovering_trees", "planted", grove(spots, z=1.2))
    d.flaw("all_alike", "heights_vary", grove(spots, spread=0))


def _heights_vary() -> Check:
    def measure(work: Work) -> Finding:
        heights = [piece.solid.size[2] for piece in pieces(work, "Tree")]
        spread = max(heights) - min(heights)
        return holds(spread >= 0.98, f"the tallest tree is {length(spread)} taller than the shortest", spread)

    return together(
        ("Tree",), "The tallest Tree is at least 1 m taller than the shortest.", "realism", measure
    )
