"""A ball-and-stick model, from a file of coordinates and a picture."""

import json

import numpy as np

from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, is_round, size
from bw_envs.checks.placement import at_places, on_ground, touches
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft, mm
from bw_envs.looks import BLACK, BLUE, GREEN, GREY, RED, WALNUT, WHITE, YELLOW
from bw_envs.plan import Plan, Step, ball, changed, cylinder, joined, rod, shifted

# Name, Chinese name, carbons, the atom at the end of the chain, its colour, its bond length and its hydrogens.
_MOLECULES = (
    ("methanol", "甲醇", 1, "Oxygen", RED, 1.43, 1),
    ("ethanol", "乙醇", 2, "Oxygen", RED, 1.43, 1),
    ("methylamine", "甲胺", 1, "Nitrogen", BLUE, 1.47, 2),
    ("ethylamine", "乙胺", 2, "Nitrogen", BLUE, 1.47, 2),
    ("chloroethane", "氯乙烷", 2, "Chlorine", GREEN, 1.79, 0),
    ("methanethiol", "甲硫醇", 1, "Sulfur", YELLOW, 1.82, 1),
)
# The four directions of a tetrahedral atom: on along the chain, back along it, and two to the sides.
_TETRAHEDRON = np.array([(0.816, 0, 0.577), (-0.816, 0, 0.577), (0, 0.816, -0.577), (0, -0.816, -0.577)])


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.mode, d.references = "Science & Visualization", "reconstruct", ("photo",)
    name, name_zh, carbons, end, colour, reach, protons = d.random.choice(_MOLECULES)
    scale, lift = d.millimetres(80, 120, 20), d.millimetres(260, 320, 20)
    big, small = 0.8 * scale, 0.5 * scale

    atoms, bonds = [("Carbon", np.zeros(3))], []
    for n in range(carbons):
        atoms.append(
            (
                "Carbon" if n + 1 < carbons else end,
                atoms[n][1] + _TETRAHEDRON[0] * (1, 1, (-1) ** n) * (1.53 if n + 1 < carbons else reach),
            )
        )
        bonds.append((n, n + 1))
    for n in range(carbons + 1):
        free = [1, 2, 3] if n == 0 else [2, 3] if n < carbons else [0, 2][:protons]
        for direction in _TETRAHEDRON[free] * (1, 1, (-1) ** n):
            bonds.append((n, len(atoms)))
            atoms.append(("Hydrogen", atoms[n][1] + 1.05 * direction))
    places = [(position.round(2) * scale + (0, 0, lift)).tolist() for _, position in atoms]

    d.say(
        [
            f"Our chemistry textbook needs a ball-and-stick model of {name}.",
            f"We are making a desk model of {name} for a school laboratory.",
        ],
        [f"我们的化学教材需要一个{name_zh}的球棍模型。", f"我们要为学校实验室做一个{name_zh}的桌面模型。"],
    )
    data = d.say(
        f"Place the atoms of inputs/atoms.json at {mm(scale)} to the angstrom, with "
        f"the file's origin {mm(lift)} above the world's.",
        f"请按每埃 {mm(scale)} 的比例放置 inputs/atoms.json 中的原子，文件的原点位于世界原点上方 {mm(lift)} 处。",
    )
    balls = d.say(
        f"Hydrogen atoms are balls {mm(small)} in diameter and the others {mm(big)}, coloured as in inputs/photo.png.",
        f"氢原子是直径 {mm(small)} 的球，其他原子直径 {mm(big)}，颜色与 inputs/photo.png 一致。",
    )
    sticks = d.say(
        f"Each bond in the file is one grey rod, {mm(0.2 * scale)} in diameter, from "
        "the centre of one atom to that of the other.",
        f"文件中的每根键是一根直径 {mm(0.2 * scale)} 的灰色圆棒，从一个原子的中心连到另一个原子的中心。",
    )
    stand = d.say(
        "A stand like that in the photo rises from the ground to the first carbon atom.",
        "一个与照片类似的支架从地面托住第一个碳原子。",
    )
    shot = d.say("Light it, and frame all of it.", "请布光，并让整个模型入画。")
    rows = [{"element": element, "xyz": (position.round(2) + 0.0).tolist()} for element, position in atoms]
    d.files["atoms.json"] = json.dumps(
        {
            "name": name,
            "geometry": "idealised",
            "unit": "angstrom",
            "atoms": rows,
            "bonds_by_index_from_0": bonds,
        }
    )

    looks = {"Carbon": BLACK, end: colour, "Hydrogen": WHITE}
    d.plan = [
        *(
            ball(kind, small if kind == "Hydrogen" else big, at, looks[kind])
            for (kind, _), at in zip(atoms, places, strict=True)
        ),
        *(rod("Bond", 0.2 * scale, places[a], places[b], GREY) for a, b in bonds),
        *joined(
            cylinder("Stand", 0.2, 0.025, (0, 0, 0), WALNUT),
            cylinder("Stand", 0.012, lift, (0, 0, 0), WALNUT),
        ),
        Step("studio", azimuth=20, elevation=12),
    ]
    for kind, look in looks.items():
        own = [at for (element, _), at in zip(atoms, places, strict=True) if element == kind]
        d.require(f"{kind.lower()}_places", MAJOR, data, at_places(kind, own, 0.005))
        ballish = size(kind, "in diameter", small if kind == "Hydrogen" else big) & is_round(kind, ball=True)
        d.require(f"{kind.lower()}_look", SECONDARY, balls, ballish & made_of(kind, look))
    middles = [np.add(places[a], places[b]) / 2 for a, b in bonds]
    d.require("bonds", MAJOR, sticks, count("Bond", len(bonds)) & at_places("Bond", middles, 0.008))
    d.require(
        "bonds_join",
        MAJOR,
        sticks,
        touches("Hydrogen", "Bond") & touches(end, "Bond") & made_of("Bond", GREY),
    )
    d.require("stand", SECONDARY, stand, on_ground("Stand") & touches("Stand", "Carbon"))
    d.require("presentation", DETAIL, shot, presented(*looks))

    short: Plan = [shape for n, shape in enumerate(d.plan) if n != len(atoms) + len(bonds) - 1]
    d.flaw("a_bond_missing", "bonds", short)
    d.flaw("hydrogens_adrift", "hydrogen_places", shifted(d.plan, (0.02, 0, 0.015), "Hydrogen"))
    d.flaw("wrong_colour", f"{end.lower()}_look", changed(d.plan, end, look=WHITE))
