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
        + "m = legs[0].modifiers.new('A', 'ARRAY'); m.count = 4001; m.relative_offset_displace.x = 2; legs[0].modifiers.remove(legs[0].modifiers[0])",
    )
    assert "more than 4000" in verdict(grade, "legs")["evidence"]


HABITS = """
D, S = bpy.data, bpy.context.scene
def box(name, at, size):
    bpy.ops.mesh.primitive_cube_add(size=1, location=at, scale=size); bpy.context.object.name = name
    return bpy.context.object
def chain(tree, socket, *kinds):
    nodes = [tree.nodes.new("ShaderNode" + kind) for kind in kinds]
    for a, b in zip(nodes, nodes[1:]): tree.links.new(a.outputs[0], b.inputs[0])
    tree.links.new(nodes[-1].outputs[0], socket)
    return nodes
def recolour(name, *kinds):
    tree = D.objects[name].active_material.node_tree; socket = tree.nodes["Principled BSDF"].inputs[0]
    return socket.default_value[:], chain(tree, socket, *kinds)
def unlight():
    D.batch_remove(D.lights); S.world.node_tree.nodes["Background"].inputs[1].default_value = 0
"""


@pytest.mark.parametrize(
    ("family", "source"),
    [
        ("caster_stool", "box('Studio', (0, 0, 1.49), (8, 8, 3))"),
        ("caster_stool", "a, b = (D.objects[n].location for n in ('Leg', 'Leg.002')); o = box('Leg_Stretcher', (a + b) / 2, ((a - b).length, 0.01, 0.01)); o.rotation_euler.z = 0.349"),
        ("caster_stool", "unlight(); n = S.world.node_tree.nodes['Background']; chain(n.id_data, n.inputs[0], 'TexSky'); n.inputs[1].default_value = 0.1"),
        ("caster_stool", "unlight(); box('Softbox', (0, -1, 1), (1, 0.01, 1)).data.materials.append(m := D.materials.new('M')); m.use_nodes = True\nchain(m.node_tree, m.node_tree.nodes['Material Output'].inputs[0], 'Emission')[0].inputs[1].default_value = 12; D.objects['Softbox'].location.x = -1.2"),
        ("gallery_plinth", "root = D.objects.new('Plinth_Exhibit', None); S.collection.objects.link(root); D.objects['Studio floor'].parent = root"),
        ("gallery_plinth", "c, (_, ramp) = recolour('Plinth', 'TexNoise', 'ValToRGB'); a, b = ramp.color_ramp.elements; a.position, b.position, a.color, b.color = 0.68, 0.72, c, (1, 0, 0, 1)"),
        ("gallery_plinth", "c, (mix,) = recolour('Ball', 'CombineColor')\nfor n in range(3): mix.inputs[n].default_value = c[n]"),
        ("gallery_plinth", "c, (shift,) = recolour('Ball', 'HueSaturation'); shift.inputs[0].default_value, shift.inputs['Color'].default_value = 0.5 - 1 / 3, (c[2], c[0], c[1], 1)"),
        ("gallery_plinth", "c, (photo,) = recolour('Ball', 'TexImage'); photo.image = D.images.new('Palette', 4, 1, float_buffer=True); photo.image.pixels[:] = [*c, *[1, 0, 1, 1] * 3]\nuv = D.objects['Ball'].data.uv_layers.new().uv; uv.foreach_set('vector', [0.1, 0.5] * len(uv))"),
        ("gallery_plinth", "import os; e = D.objects.new('G', None); D.libraries.write(p := os.path.abspath('exports/lib.blend'), {e})\nwith D.libraries.load(p, link=True) as (_, wanted): wanted.objects = ['G']\nfor o in (e, *wanted.objects): S.collection.objects.link(o)\ne.parent, D.objects['Ball'].parent = wanted.objects[0], e"),
        ("reading_room", "lamp = next(each for each in D.lights if each.type == 'POINT'); lamp.color, lamp.use_nodes = (1, 1, 1), True\nchain(lamp.node_tree, lamp.node_tree.nodes['Emission'].inputs[0], 'Blackbody')[0].inputs[0].default_value = 2700\nbox('Bulb', next(o for o in D.objects if o.data == lamp).location, (0.05,) * 3).visible_shadow = False"),
        ("rigged_dog", "rig = D.objects['Rig']\nfor bone in (b for b in rig.pose.bones if b.name.startswith('Leg')):\n    goal = D.objects.new('Goal', None); S.collection.objects.link(goal); goal.location = bone.tail\n    ik = bone.constraints.new('IK'); ik.target, ik.chain_count = goal, 1\nrig.data.pose_position = 'REST'"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_ordinary_habits_cost_no_criterion(make_env, family, source):
    grade = graded(make_env(family, renderer=None), load_task(family).solution, HABITS + source)
    assert [each["evidence"] for each in grade["criteria"] if not each["passed"]] == []


def test_a_speck_that_shares_the_mesh_does_not_make_a_fused_forest_instanced(make_env):
    fuse = """
trees = [o for o in bpy.data.objects if o.name.startswith("Tree") and o.name in bpy.context.scene.objects]
with bpy.context.temp_override(active_object=trees[0], selected_editable_objects=trees): bpy.ops.object.join()
speck = bpy.data.objects.new("X", trees[0].data); speck.scale = [0.001] * 3; bpy.context.collection.objects.link(speck)
"""
    grade = graded(make_env("pine_grove"), load_task("pine_grove").flawed["baked_copies"], fuse)
    assert verdict(grade, "tree_count")["passed"] and "one mesh" in verdict(grade, "instanced")["evidence"]
