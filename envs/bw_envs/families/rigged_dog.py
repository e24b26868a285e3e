"""A toy-like dog after a concept picture, standing on the ground, with a rig that can be posed."""

from bw_envs.checks.editability import poseable
from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, size, top_at
from bw_envs.checks.placement import on_ground, touches, within_box
from bw_envs.checks.staging import presented
from bw_envs.draft import DETAIL, MAJOR, SECONDARY, Draft, mm
from bw_envs.looks import BLACK, BROWN, GREY, RED, WHITE
from bw_envs.plan import Plan, Step, ball, changed, corners, joined, rod, shifted


def draw(d: Draft) -> None:
    """Fills in one variant."""
    d.category, d.references = "Characters & Animals", ("photo",)
    coat, floppy = d.random.choice([BROWN, BROWN, GREY, WHITE]), d.random.random() < 0.5
    long, back, girth = d.millimetres(440, 640, 20), d.millimetres(340, 440, 20), d.millimetres(200, 240, 20)
    spine, front = back - girth / 2, -long / 2
    skull = (0, front - 0.02, back + 0.05)

    d.say(
        [
            "Our picture-book app needs a friendly dog that the animators can pose.",
            "We are prototyping a pet game, and need a stylised dog to try walk cycles on.",
        ],
        [
            "我们的绘本应用需要一只可供动画师摆姿势的友善小狗。",
            "我们在做一款宠物游戏的原型，需要一只卡通小狗来试做行走动画。",
        ],
    )
    concept = d.say(
        "Take its proportions and its coat colour from the concept in inputs/photo.png; the details are yours.",
        "比例和毛色参照概念图 inputs/photo.png，细节可自由发挥。",
    )
    body = d.say(
        f"The rounded body is {mm(long)} long and about {mm(girth)} wide, centred over the origin, with its back "
        f"{mm(back)} above the ground.",
        f"圆润的躯干长 {mm(long)}、宽约 {mm(girth)}，位于原点正上方，背部离地 {mm(back)}。",
    )
    limbs = d.say(
        "It faces -Y and stands on four legs; the legs, the head and the tail are joined to the body, and two "
        "ears to the head.",
        "小狗面朝 -Y，四脚着地；腿、头和尾巴与躯干相连，两只耳朵与头相连。",
    )
    bones = d.say(
        "Rig it with an armature in which the head, the tail and each leg follow a bone of their own, with bone "
        "names that begin with Head, Tail and Leg.",
        "请用骨架绑定：头、尾巴和每条腿各由自己的骨骼带动，骨骼名称分别以 Head、Tail、Leg 开头。",
    )
    shot = d.say("Light it, and frame the whole dog.", "请布光，并让整只小狗入画。")

    hips = corners(0.27 * girth, 0.27 * long)
    root, tip = (0, long / 2 - 0.03, spine + 0.02), (0, long / 2 + 0.09, spine + 0.17)
    ear = ((0.035, 0.08, 0.15), 0.1, -0.015) if floppy else ((0.07, 0.03, 0.13), 0.06, 0.11)
    shapes: Plan = [
        ball("Body", (girth, long, girth), (0, 0, spine), coat),
        *joined(
            ball("Head", 0.2, skull, coat),
            ball("Head", (0.11, 0.15, 0.09), (0, skull[1] - 0.1, skull[2] - 0.03), coat),
            ball("Head", 0.04, (0, skull[1] - 0.17, skull[2] - 0.015), BLACK),
            *(ball("Head", 0.028, (x, skull[1] - 0.08, skull[2] + 0.035), BLACK) for x in (-0.04, 0.04)),
            rod("Head", 0.12, (0, front + 0.09, spine), skull, coat),
            rod("Head", 0.135, (0, front + 0.04, back - 0.04), (0, front + 0.028, back - 0.022), RED),
        ),
        *(ball("Ear", ear[0], (side * ear[1], skull[1], skull[2] + ear[2]), coat) for side in (-1, 1)),
        *(
            s
            for x, y in hips
            for s in joined(
                rod("Leg", 0.055, (x, y, 0.02), (x, y, spine), coat, taper=1.3),
                ball("Leg", (0.075, 0.1, 0.05), (x, y - 0.015, 0.025), coat),
            )
        ),
        rod("Tail", 0.045, root, tip, coat, taper=0.45),
    ]
    skeleton = [
        {"name": "Spine", "head": (0, 0.2, spine), "tail": (0, -0.2, spine), "parts": ["Body"]},
        {"name": "Head", "head": (0, front + 0.05, spine + 0.05), "tail": skull, "parts": ["Head", "Ear"]},
        {"name": "Tail", "head": root, "tail": tip, "parts": ["Tail"]},
        *(
            {"name": f"Leg.{n}", "head": (x, y, spine), "tail": (x, y, 0), "parts": ["Leg"]}
            for n, (x, y) in enumerate(hips)
        ),
    ]
    rig = Step(
        "rig", bones=skeleton, binding="weights", otherwise=Step("rig", bones=skeleton, binding="parenting")
    )
    d.plan = [*shapes, rig, Step("studio", azimuth=50, elevation=14)]

    d.require("body_size", MAJOR, body, size("Body", "deep", long, 0.02) & top_at("Body", back, 0.02))
    d.require("stands", MAJOR, limbs, count("Leg", 4) & on_ground("Leg"))
    d.require(
        "joined", MAJOR, limbs, touches("Leg", "Body") & touches("Head", "Body") & touches("Tail", "Body")
    )
    d.require("ears", SECONDARY, limbs, count("Ear", 2) & touches("Ear", "Head"))
    ahead = within_box("Head", (-1, -2, 0), (1, 0, 2), "in front of the body's middle")
    d.require(
        "faces_forward", SECONDARY, limbs, ahead & within_box("Tail", (-1, 0, 0), (1, 2, 2), "behind it")
    )
    d.require("coat", SECONDARY, concept, made_of("Body", coat, share=0.5) & made_of("Leg", coat, share=0.4))
    d.require("legs_pose", MAJOR, bones, poseable("Leg", still="Body"))
    d.require(
        "head_and_tail_pose", MAJOR, bones, poseable("Head", still="Body") & poseable("Tail", still="Body")
    )
    d.require("presentation", DETAIL, shot, presented("Body", "Head", "Leg"))

    d.flaw("floating_figure", "stands", shifted(d.plan, (0, 0, 0.09)))
    d.flaw("bones_that_move_nothing", "legs_pose", changed(d.plan, "rig", binding="none"))
    d.flaw("loose_head", "joined", shifted(d.plan, (0, -0.16, 0.06), "Head", "Ear"))
