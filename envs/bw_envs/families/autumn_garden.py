"""A garden that is changed for autumn: something goes, something comes, and the rest stays."""

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, is_round, size
from bw_envs.checks.placement import at_places, stands_on
from bw_envs.checks.reference import cleared, unchanged
from bw_envs.draft import MAJOR, SECONDARY, Draft
from bw_envs.furniture import chair
from bw_envs.looks import BLUE, BROWN, GREEN, GREY, OAK, ORANGE, RED, WHITE, YELLOW, Look
from bw_envs.plan import Plan, Step, ball, box, cylinder, joined, without

_LAWN = Look("lawn", "草坪", "#7ea548", roughness=0.9)


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode = "Nature & Landscapes", "modify"
    leaves, stones, pitch = (
        d.random.choice([ORANGE, RED, YELLOW]),
        d.random.randint(4, 6),
        d.random.choice([0.6, 0.7]),
    )
    trees = [
        (x, 2.1 + d.random.uniform(-0.2, 0.3), d.random.uniform(1.5, 1.9))
        for x in d.random.sample([-2.8, -0.2, 2.6], d.random.randint(2, 3))
    ]
    x = d.random.choice([-0.4, 0.0, 0.4])
    path = [(x, round(-2.6 + pitch * n, 2)) for n in range(stones)]

    d.say(
        [
            "The garden centre's autumn leaflet reuses this summer scene, with a few changes.",
            "The owners of this garden want to see it in October, with the path that we proposed.",
        ],
        [
            "园艺中心的秋季宣传册要沿用这个夏季场景，只做几处修改。",
            "这座花园的主人想看看它十月的样子，以及我们建议的小径。",
        ],
    )
    turn = d.say(f"Turn the crowns of the trees {leaves.name}.", f"请把树冠改成{leaves.zh}。")
    away = d.say("Take away the parasol.", "撤掉遮阳伞。")
    lay = d.say(
        f"Lay {stones} round, grey stepping stones on the lawn, 0.45 m across and 40 mm thick, the first centred at "
        f"X = {x:g}, Y = -2.6 and each next one {pitch:g} m further along +Y.",
        f"在草坪上铺 {stones} 块灰色圆形踏步石，直径 0.45 米、厚 40 mm，第一块的中心在 X = {x:g}、Y = -2.6，"
        f"之后每块沿 +Y 方向间隔 {pitch:g} 米。",
    )
    keep = d.say(
        "The crowns keep their shapes, and the trunks, the lawn, the pond and the bench must not change at all.",
        "树冠的形状保持不变，树干、草坪、池塘和长椅不得有任何改动。",
    )

    def crowns(look: Look) -> Plan:
        lumps = [(1.0, 0, 0, 0), (0.6, -0.4, -0.15, -0.15), (0.62, 0.38, -0.1, -0.1), (0.55, 0.05, 0.1, 0.38)]
        return [
            shape
            for a, b, r in trees
            for shape in joined(
                *(
                    ball("Crown", k * r, (a + i * r, b + j * r, 1.5 + r / 2 + h * r), look)
                    for k, i, j, h in lumps
                )
            )
        ]

    d.start = [
        box("Lawn", (8, 6.4, 0.1), (0, 0, 0), _LAWN),
        *(cylinder("Trunk", 0.3, 1.7, (a, b, 0.1), BROWN, taper=0.6) for a, b, _ in trees),
        *crowns(GREEN),
        cylinder("Pond", 2.2, 0.02, (-2.3, -1.2, 0.1), BLUE),
        *chair((2.3, 0.4, 0.1), -20, OAK, "Bench", width=1.5),
        *joined(
            cylinder("Parasol", 0.05, 2.1, (2.5, -1.8, 0.1), GREY),
            cylinder("Parasol", 1.8, 0.4, (2.5, -1.8, 1.9), WHITE, taper=0.03),
        ),
        Step("studio", azimuth=16, elevation=22),
    ]
    laid: Plan = [cylinder("Stone", 0.45, 0.04, (a, b, 0.1), GREY) for a, b in path]
    d.plan = [Step("repaint", part="Crown", look=leaves), Step("remove", part="Parasol"), *laid]
    d.alternative = [*laid, Step("remove", part="Parasol"), Step("repaint", part="Crown", look=leaves)]
    d.counts = {"Parasol": 0}

    d.require("autumn_leaves", MAJOR, turn, made_of("Crown", leaves))
    d.require(
        "parasol_gone", MAJOR, away, cleared("the parasol", (1.6, -2.7, 0.3), (3.4, -0.9, 2.4), beside="Lawn")
    )
    d.require("stones", MAJOR, lay, count("Stone", stones) & size("Stone", "wide", 0.45) & is_round("Stone"))
    d.require("path", MAJOR, lay, at_places("Stone", path, 0.03) & stands_on("Stone", "Lawn", sunk=0.02))
    d.require("stones_grey", SECONDARY, lay, made_of("Stone", GREY))
    d.require(
        "trees_stay", SECONDARY, keep, unchanged("Crown", material=False) & unchanged("Trunk"), keeps=True
    )
    d.require(
        "rest_stays", MAJOR, keep, unchanged("Lawn") & unchanged("Pond") & unchanged("Bench"), keeps=True
    )

    d.flaw("parasol_left", "parasol_gone", without(d.plan, "remove"))
    d.flaw("bench_deleted", "rest_stays", [*d.plan, Step("remove", part="Bench")])
    d.flaw("a_stone_short", "stones", d.plan[:-1])
