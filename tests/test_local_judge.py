"""What the local judge measures, beyond the contract that every family meets."""

from itertools import pairwise

import numpy as np
import pytest

from bw_envs import load_task
from bw_gym.wrappers import DenseReward
from bw_reward import DIMENSIONS
from bw_reward.local.naming import part_named
from playing import call, code, play

# Variant 0 of the stool, built as a person might: with operators, modifiers and a curve, in few objects.
BY_HAND = """
import math
def paint(item, color, metallic=0):
    material = bpy.data.materials.new("M"); material.diffuse_color, material.metallic = (*color, 1), metallic
    item.data.materials.append(material)
def cylinder(name, radius, low, high, color, metallic=0, x=0):
    bpy.ops.mesh.primitive_cylinder_add(vertices=20, location=(x, 0, (low + high) / 2))
    item = bpy.context.object; item.name, item.scale = name, (radius, radius, (high - low) / 2)
    paint(item, color, metallic)
    return item
bpy.ops.object.empty_add(rotation=(0, 0, math.pi / 2)); turn = bpy.context.object
leg = cylinder("legs", 0.021, 0.048, 0.188, (0.3, 0.15, 0.06), x=0.155)
plate = cylinder("Casters_plate", 0.02, 0.041, 0.048, (0.8, 0.6, 0.2), 1, x=0.155)
bpy.ops.mesh.primitive_uv_sphere_add(radius=0.02, location=(0.155, 0, 0.02))  # 1 mm clear of its plate.
wheel = bpy.context.object; wheel.name = "caster wheel"; paint(wheel, (0.8, 0.6, 0.2), 1)
for item in (leg, plate, wheel):
    with bpy.context.temp_override(selected_editable_objects=[item]): bpy.ops.object.transform_apply()
    ring = item.modifiers.new("Ring", "ARRAY")
    ring.count, ring.use_relative_offset, ring.use_object_offset, ring.offset_object = 4, False, True, turn
bpy.ops.curve.primitive_bezier_circle_add(radius=0.2, location=(0, 0, 0.205)); seat = bpy.context.object
seat.name, seat.data.dimensions, seat.data.fill_mode, seat.data.extrude = "SeatBoard", "2D", "BOTH", 0.017
paint(seat, (0.3, 0.15, 0.06))
cylinder("Cushion", 0.19, 0.222, 0.282, (0.9, 0.7, 0.05))
bpy.ops.object.light_add(type="SUN", rotation=(0.8, 0, 0.5)); bpy.context.object.data.energy = 3
bpy.ops.object.camera_add(location=(0, -1.5, 0.4), rotation=(1.4, 0, 0)); bpy.context.scene.camera = bpy.context.object
"""
LEGS = "legs = [o for o in bpy.data.objects if o.name.startswith('Leg')]\n"


def graded(env, actions, *sources, seed=0):
    env.reset(seed=seed)
    return play(env, [*actions[:-1], *map(code, sources), call("submit")])["grade"]


def verdict(grade, name):
    return next(each for each in grade["criteria"] if each["id"] == name)


def test_honest_work_in_another_style_is_perfect(env):
    grade = graded(env, [None], BY_HAND)
    assert [each for each in grade["criteria"] if not each["passed"]] == [] and grade["score"] >= 95


def test_the_verdict_says_what_was_measured(env):
    leg = verdict(graded(env, env.unwrapped.task.flawed["caster_counted_in_leg"]), "leg_length")
    assert (
        leg["evidence"] == "leg is 92 mm tall, the brief asks for 140 mm" and leg["decided_by"] == "program"
    )


@pytest.mark.parametrize(
    ("source", "passes"),
    [
        ("for o in legs: m = o.modifiers.new('A', 'ARRAY'); m.relative_offset_displace = 0, 0, 1; m.show_viewport = False", False),
        ("for o in legs: m = o.modifiers.new('A', 'ARRAY'); m.relative_offset_displace = 0, 0, 1; m.show_render = False", True),
        ("for o in legs: o.hide_viewport = True", True),
        ("for o in legs: o.is_holdout = True", False),
        ("c = bpy.data.collections.new('C'); bpy.context.scene.collection.children.link(c); c.hide_render = True\n"
         "for o in legs: o.users_collection[0].objects.unlink(o); c.objects.link(o)", False),
    ],
)  # fmt: skip
def test_it_measures_what_renders_and_not_the_viewport(env, source, passes):
    assert verdict(graded(env, env.unwrapped.task.solution, LEGS + source), "leg_length")["passed"] == passes


def test_a_scene_over_the_triangle_limit_is_not_measured(env):
    heavy = "bpy.ops.mesh.primitive_grid_add(x_subdivisions=99, y_subdivisions=99); o = bpy.context.object\n"
    heavy += "for _ in range(160): bpy.context.collection.objects.link(o.copy())"
    grade = graded(env, env.unwrapped.task.solution, heavy)
    assert grade["rubric"] == 0 and "over 3000000" in verdict(grade, "legs")["evidence"]


@pytest.mark.parametrize(
    ("dimension", "source"),
    [
        ("scene_fidelity", "bpy.data.batch_remove(legs)"),
        ("physics", "for o in bpy.data.objects: o.location.z += 0.1"),
        (
            "style_color",
            "bpy.data.materials['Yellow'].node_tree.nodes['Principled BSDF'].inputs[0].default_value = 0, 0, 1, 1",
        ),
        ("realism", "for o in bpy.data.objects: o.modifiers.clear()"),
        ("layout_spatial", "legs[0].location.x *= 0.5"),
        ("proportion_scale", "for o in legs: o.scale = 1.4, 1.4, 1"),
        ("lighting_material", "bpy.data.batch_remove(bpy.data.lights); bpy.context.scene.world = None"),
        ("completeness", "bpy.data.objects.remove(bpy.data.objects['Cushion'])"),
    ],
)
def test_each_rating_answers_to_its_own_defect(env, dimension, source):
    assert dimension in DIMENSIONS
    assert graded(env, env.unwrapped.task.solution, LEGS + source)["dimensions"][dimension] < 10


@pytest.mark.parametrize(
    "source",
    [
        "for o in legs: o.scale.z = 1 - 0.8 * FAR",
        "for o in bpy.data.objects: o.location.z += 0.3 * FAR",
        "bpy.data.objects['Seat'].scale = [1 + 2 * FAR, 1 + 2 * FAR, 1]",
        "legs[0].location.x += 0.5 * FAR",
        "bpy.data.materials['Brass'].node_tree.nodes['Principled BSDF'].inputs['Metallic'].default_value = 1 - FAR",
    ],
)
def test_moving_towards_the_target_never_lowers_the_score(env, source):
    solution = env.unwrapped.task.solution
    scores = [
        graded(env, solution, f"FAR = {far}\n{LEGS}{source}")["score"] for far in (1, 0.7, 0.45, 0.2, 0.08, 0)
    ]
    assert all(a <= b for a, b in pairwise(scores)) and scores[0] < scores[-1] == 100, scores


@pytest.mark.parametrize("name", ["caster_stool", "table_lamp", "dining_refit"])
def test_dense_rewards_along_a_solution_are_never_negative_and_sum_to_its_score(make_env, name):
    env = DenseReward(make_env(name, renderer=None))
    env.reset(seed=1)
    rewards = [env.step(action)[1] for action in load_task(name, 1).solution]
    assert min(rewards) >= 0 and np.count_nonzero(rewards) >= 3 and sum(rewards) == pytest.approx(1.0)


def test_the_dense_return_is_the_terminal_reward_when_work_is_undone(make_env):
    env = DenseReward(make_env("gallery_plinth"))
    env.reset(seed=0)
    *build, submit = env.unwrapped.task.solution
    steps = [
        env.step(action)
        for action in (*build, call("delete_object", object_name="Ball"), call("nope"), submit)
    ]
    assert steps[-3][1] < 0 == steps[-2][1]
    assert sum(step[1] for step in steps) == pytest.approx(steps[-1][4]["grade"]["score"] / 100)


def test_which_names_nominate_a_part():
    parts = ("Leg", "Head", "Headlamp", "Shelf")
    for name in ("Leg", "leg.001", "LEG_FL", "Legs", "LegFront", "leg2", "Leg 左"):
        assert part_named(name, parts) == "Leg"
    names = ("Legend", "Table_Leg", "Head_Lamp", "Headlamp.001", "Shelves")
    assert [part_named(name, parts) for name in names] == [None, None, "Headlamp", "Headlamp", "Shelf"]


def test_a_part_in_too_many_shells_is_not_measured(env):
    grade = graded(
        env,
        env.unwrapped.task.solution,
        LEGS
        + "m = legs[0].modifiers.new('A', 'ARRAY'); m.count = 4001; legs[0].modifiers.remove(legs[0].modifiers[0])",
    )
    assert "more than 4000" in verdict(grade, "legs")["evidence"]
