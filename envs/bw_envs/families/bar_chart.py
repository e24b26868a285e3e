"""A scientific figure whose bars must follow a data file."""

import json
from collections.abc import Sequence

from bw_envs.checks.core import Check, all_of, holds, measures, pieces, together
from bw_envs.checks.finish import covered_in, made_of, miss
from bw_envs.checks.form import box_size, count, is_block, separate, size, tolerance_for
from bw_envs.checks.placement import at_places, centred, on_ground, rests_on
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft, mm
from bw_envs.looks import BLACK, BLUE, GREEN, ORANGE, PURPLE, RED, WHITE, Look
from bw_envs.plan import Plan, Step, box, changed
from bw_reward import Finding
from bw_reward.local.piece import Piece
from bw_reward.local.work import Work

_SERIES = (
    ("rainfall", "降雨量", "mm", 0.005, ["APR", "MAY", "JUN", "AUG", "SEP", "OCT", "NOV"]),
    ("pollen count", "花粉浓度", "grains/m3", 0.004, ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]),
)


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category = "Science & Visualization"
    topic, topic_zh, unit, scale, names = d.random.choice(_SERIES)
    names = names[: d.random.randint(4, 7)]
    values = d.random.sample(range(30, 160, 6), len(names))
    plain, marked, pitch = d.random.choice([BLUE, GREEN, PURPLE]), d.random.choice([RED, ORANGE]), 0.2
    xs = [round((n - (len(names) - 1) / 2) * pitch, 2) for n in range(len(names))]
    width = pitch * len(names) + 0.1

    d.say(
        [
            f"We need a 3D chart of our {topic} readings for a conference poster.",
            f"A museum panel is to show {topic} as solid bars.",
        ],
        [f"我们需要一张{topic_zh}的三维图表，用于会议海报。", f"博物馆的展板要用立体柱形展示{topic_zh}。"],
    )
    base = d.say(
        f"The base is a white slab, {mm(width)} x 400 mm x 30 mm, on the ground at the origin.",
        f"底板为白色，尺寸 {mm(width)} x 400 mm x 30 mm，放在地面原点处。",
    )
    bars = d.say(
        "On it stands one bar for each row of inputs/data.json, each an object of its own and 120 mm square, in "
        "order along +X, 200 mm from centre to centre, with the row centred on the origin.",
        "inputs/data.json 的每一行对应底板上的一根柱子，各为独立物体，截面为边长 120 mm 的正方形，"
        "沿 +X 依次排列，中心间距 200 mm，整排以原点为中心。",
    )
    heights = d.say(
        f"A bar's own height is {mm(scale)} for each unit of its value.",
        f"柱子自身的高度按每单位数值 {mm(scale)} 计。",
    )
    colours = d.say(
        f"The bars are {plain.name}, but for the highest, which is {marked.name}.",
        f"柱子为{plain.zh}，最高的一根为{marked.zh}。",
    )
    labels = d.say(
        "In front of each bar, lay its label on the base as a live text object with letters about 40 mm high.",
        "在每根柱子前方的底板上平放其标签，使用可编辑的文本物体，字高约 40 mm。",
    )
    shot = d.say("Light it, and frame the whole chart.", "请布光，并让整张图表入画。")
    rows = [{"label": name, "value": value} for name, value in zip(names, values, strict=True)]
    d.files["data.json"] = json.dumps({"quantity": topic, "unit": unit, "rows": rows}, indent=2)

    def chart(shown: Sequence[float]) -> Plan:
        return [
            box("Base", (width, 0.4, 0.03), (0, 0, 0), WHITE),
            *(
                box("Bar", (0.12, 0.12, v * scale), (x, 0, 0.03), marked if v == max(shown) else plain)
                for x, v in zip(xs, shown, strict=True)
            ),
            Step("label", words=names, places=[(x, -0.135, 0.03) for x in xs], size=0.06, look=BLACK),
            Step("studio", azimuth=16, elevation=26),
        ]

    d.plan, d.counts = chart(values), {"Label": len(names)}
    d.require(
        "base",
        SECONDARY,
        base,
        box_size("Base", width, 0.4, 0.03) & on_ground("Base") & centred("Base") & made_of("Base", WHITE),
    )
    d.require("bars", MAJOR, bars, count("Bar", len(names)) & size("Bar", "wide", 0.12) & is_block("Bar"))
    d.require("separate_bars", SECONDARY, bars, separate("Bar"))
    d.require("row", MAJOR, bars, at_places("Bar", [(x, 0) for x in xs], 0.01))
    d.require("on_base", SECONDARY, bars, rests_on("Bar", "Base"))
    d.require("heights", MAJOR, heights, _heights(names, [value * scale for value in values]))
    d.require(
        "highlight",
        MAJOR,
        colours,
        _coloured([marked if value == max(values) else plain for value in values]),
    )
    d.require("labels", MAJOR, labels, _labelled(names, xs))
    d.require("presentation", DETAIL, shot, presented("Base", "Bar"))

    d.flaw("two_values_swapped", "heights", chart([values[1], values[0], *values[2:]]))
    d.flaw("labels_in_reverse", "labels", changed(d.plan, "label", words=names[::-1]))
    d.flaw("nothing_highlighted", "highlight", changed(d.plan, "Bar", look=plain))
    d.flaw("bars_fused", "separate_bars", [*d.plan, Step("fuse", part="Bar")])


def _in_order(work: Work, part: str) -> list[Piece]:
    return sorted(pieces(work, part), key=lambda piece: piece.solid.centre[0])


def _heights(names: Sequence[str], wanted: Sequence[float]) -> Check:
    def measure(work: Work) -> Finding:
        rows = zip(names, _in_order(work, "Bar"), wanted, strict=True)
        return all_of(
            [
                measures(f"the bar for {n}", bar.solid.size[2], h, tolerance_for(h), "the data")
                for n, bar, h in rows
            ]
        )

    return together(
        ("Bar",),
        f"From left to right the bars are {[round(h, 3) for h in wanted]} m tall.",
        "proportion_scale",
        measure,
    )


def _coloured(looks: Sequence[Look]) -> Check:
    def measure(work: Work) -> Finding:
        def finding(bar: Piece, look: Look) -> Finding:
            return covered_in(bar, "a bar", look.name, lambda surface: miss(surface, look))

        return all_of(list(map(finding, _in_order(work, "Bar"), looks)))

    return together(
        ("Bar",),
        f"From left to right the bars are {', '.join(look.name for look in looks)}.",
        "style_color",
        measure,
    )


def _labelled(names: Sequence[str], xs: Sequence[float]) -> Check:
    def measure(work: Work) -> Finding:
        findings = []
        for name, x, label in zip(names, xs, _in_order(work, "Label"), strict=True):
            text, (across, back, up) = str(label.objects[0].facts.get("text", "")).strip(), label.solid.centre
            placed = abs(across - x) < 0.06 and -0.2 < back < -0.06 and 0.029 < up < 0.06
            evidence = f"the label for {name} reads {text!r}, and is {'' if placed else 'not '}before its bar"
            findings.append(holds(placed and text.upper().startswith(name), evidence))
        return all_of(findings)

    return together(
        ("Label",), f"Text objects before the bars read {', '.join(names)}.", "completeness", measure
    )
