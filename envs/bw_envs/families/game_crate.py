"""A game prop after a concept picture, with a triangle budget, UVs, a GLB and a preview."""

import numpy as np

from bw_envs.checks.core import Check, all_of, holds, pieces, together
from bw_envs.checks.deliverables import delivers_glb, delivers_picture
from bw_envs.checks.editability import triangle_budget, unwrapped
from bw_envs.checks.finish import made_of
from bw_envs.checks.form import box_size, is_block
from bw_envs.checks.placement import centred, on_ground, touches
from bw_envs.draft import MAJOR, SECONDARY, Draft, mm
from bw_envs.looks import BLUE, GREEN, RED, STEEL, WOODS
from bw_envs.plan import Plan, Step, box, corners, joined, without
from bw_reward import Finding
from bw_reward.local.piece import length
from bw_reward.local.work import Work


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.references = "Procedural & Game Assets", ("photo",)
    x, y, z = d.millimetres(600, 1000, 100), d.millimetres(500, 700, 100), d.millimetres(500, 700, 100)
    panel, trim = d.random.choice(
        [(d.random.choice(WOODS), STEEL), (d.random.choice([RED, BLUE, GREEN]), d.random.choice(WOODS))]
    )
    budget, beam, straps, preview = (
        d.random.choice([3500, 4000, 5000]),
        0.07,
        d.random.random() < 0.5,
        (192, 192),
    )

    d.say(
        [
            "Our harbour level needs a crate that players can stack.",
            "We are filling the warehouse of a mobile game, and the first prop is a supply crate.",
        ],
        ["我们的港口关卡需要一个玩家可以堆叠的货箱。", "我们在给一款手游的仓库场景做道具，第一件是补给箱。"],
    )
    concept = d.say(
        f"Follow the concept in inputs/photo.png: a plain {panel.name} body, set back within a {trim.name} frame "
        "that runs along all twelve edges.",
        f"请参照概念图 inputs/photo.png：{panel.zh}的素面箱体，内缩于沿十二条棱的{trim.zh}框架之中。",
    )
    sizes = d.say(
        f"Over the frame it measures {mm(x)} x {mm(y)} x {mm(z)} along X, Y and "
        "Z, and it stands on the ground at the origin.",
        f"含框架在内，沿 X、Y、Z 的尺寸为 {mm(x)} x {mm(y)} x {mm(z)}，立在地面原点处。",
    )
    engine = d.say(
        f"It may have {budget} triangles at most, and all of it must be UV-unwrapped.",
        f"三角面不得超过 {budget} 个，并且全部展好 UV。",
    )
    export = d.say("Export the crate alone as exports/crate.glb.", "请把货箱单独导出为 exports/crate.glb。")
    shot = d.say(
        "Render a 192 x 192 preview of all of it, with a background, through "
        "the scene's camera to exports/preview.png.",
        "再用场景相机渲染一张带背景、能看到整个货箱的 192 x 192 预览图，存为 exports/preview.png。",
    )

    a, b = (x - beam) / 2, (y - beam) / 2
    beams = [box("Frame", (beam, beam, z), (i, j, 0), trim) for i, j in corners(a, b)]
    for level in (0, z - beam):
        beams += [box("Frame", (x - 2 * beam, beam, beam), (0, s * b, level), trim) for s in (-1, 1)]
        beams += [box("Frame", (beam, y - 2 * beam, beam), (s * a, 0, level), trim) for s in (-1, 1)]
    beams += [
        box("Frame", (beam, 0.03, z - 2 * beam), (0, s * (y / 2 - 0.02), beam), trim)
        for s in (-1, 1)
        if straps
    ]
    parts = ["Body", "Frame"]
    model: Plan = [
        box("Body", (x - 0.05, y - 0.05, z - 0.05), (0, 0, 0.025), panel),
        *joined(*beams),
        Step("unwrap", parts=parts),
    ]
    files: Plan = [
        Step("studio", azimuth=-38, elevation=30),
        Step("deliver_glb", path="crate.glb", parts=parts),
        Step("deliver_picture", path="preview.png", size=preview),
    ]
    d.plan = [*model, *files]

    d.require("size", MAJOR, sizes, box_size("Frame", x, y, z))
    d.require("stands", SECONDARY, sizes, on_ground("Frame") & centred("Frame"))
    d.require("body", MAJOR, concept, is_block("Body") & touches("Body", "Frame") & _framed())
    d.require("materials", SECONDARY, concept, made_of("Body", panel) & made_of("Frame", trim))
    d.require("budget", MAJOR, engine, triangle_budget(budget, *parts))
    d.require("uvs", MAJOR, engine, unwrapped(*parts))
    d.require("glb", MAJOR, export, delivers_glb("crate.glb", budget, *parts))
    d.require("preview", SECONDARY, shot, delivers_picture("preview.png", preview, *parts))

    copy = Step("deliver_copy", source="inputs/photo.png", path="preview.png", size=preview)
    d.flaw(
        "over_budget",
        "budget",
        [*model, Step("subdivide", part="Body", levels=3), *without(files, "deliver_glb")],
    )
    d.flaw("no_uvs", "uvs", without(d.plan, "unwrap"))
    d.flaw("reference_as_the_preview", "preview", [*without(d.plan, "deliver_picture"), copy])


def _framed() -> Check:
    def measure(work: Work) -> Finding:
        body, frame = (pieces(work, part)[0].solid for part in ("Body", "Frame"))
        steps = [
            (i, j, k) for i in (-1, 0, 1) for j in (-1, 0, 1) for k in (-1, 0, 1) if (i, j, k).count(0) == 1
        ]
        edges = int((frame.distances(frame.centre + np.array(steps) * frame.size / 2) < 0.03).sum())
        back = float(min((body.box[0] - frame.box[0])[:2].min(), (frame.box[1] - body.box[1]).min()))
        return all_of(
            [
                holds(edges == 12, f"the frame runs along {edges} edges", edges / 12),
                holds(0.002 <= back <= 0.12, f"the body is set back by {length(back)}"),
            ]
        )

    return together(
        ("Body", "Frame"),
        "Frame runs along all twelve edges, with Body set back in it.",
        "style_color",
        measure,
    )
