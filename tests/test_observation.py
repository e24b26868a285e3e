"""The frame and the scene JSON show the evaluated scene, and are never stale."""

import json
import random

import numpy as np
import pytest

from playing import call, objects, play, run

SCENE = """
import bmesh
def add(op, name, x, **options):
    op(location=(x, 0, 0), **options); bpy.context.object.name = name
    return bpy.context.object
cube = add(bpy.ops.mesh.primitive_cube_add, "Cube", 0)
cube.data.materials.append(paint := bpy.data.materials.new("Paint")); paint.use_nodes = True
cube.data.materials.append(bpy.data.materials.new("Plain"))
twin = cube.copy(); twin.name, twin.location.y, twin.parent = "Twin", 3, cube
bpy.context.collection.objects.link(twin)
add(bpy.ops.object.text_add, "Text", 2).data.extrude = 0.2
add(bpy.ops.curve.primitive_bezier_circle_add, "Ring", -3).data.bevel_depth = 0.2
add(bpy.ops.object.metaball_add, "Blob", 6, radius=1)
group = bpy.data.collections.new("Group"); bpy.context.scene.collection.children.link(group)
cone = add(bpy.ops.mesh.primitive_cone_add, "Cone", -6)
bpy.context.collection.objects.unlink(cone); group.objects.link(cone)
add(bpy.ops.object.collection_instance_add, "Copies", 3, collection="Group").location.z = 3
tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
for side in ("INPUT", "OUTPUT"): tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
tree.interface.new_socket("Scale", socket_type="NodeSocketVector").default_value = 0.3, 0.3, 0.3
given, out, info, place = (tree.nodes.new(k) for k in ("NodeGroupInput", "NodeGroupOutput", "GeometryNodeObjectInfo", "GeometryNodeInstanceOnPoints"))
info.inputs[0].default_value = cube
for a, b in ((given.outputs[0], place.inputs[0]), (info.outputs["Geometry"], place.inputs["Instance"]), (given.outputs[1], place.inputs["Scale"]), (place.outputs[0], out.inputs[0])): tree.links.new(a, b)
field = add(bpy.ops.mesh.primitive_plane_add, "Field", 0); field.location.z = -3
field.modifiers.new("Nodes", "NODES").node_group = tree
rig = add(bpy.ops.object.armature_add, "Rig", 0)
ball = add(bpy.ops.mesh.primitive_ico_sphere_add, "Ball", 0); ball.location.z = 3
ball.vertex_groups.new(name="Bone").add(range(20), 1, "REPLACE"); ball.modifiers.new("Rig", "ARMATURE").object = rig
ball.shape_key_add(name="Basis"); ball.shape_key_add(name="Key").data[0].co.z -= 1
ball["lift"] = 0.0
variable = (driver := twin.driver_add("location", 2).driver).variables.new()
variable.targets[0].id, variable.targets[0].data_path, driver.expression = ball, '["lift"]', "var"
for frame in (30, 1): cone.location.y = frame / 10; cone.keyframe_insert("location", index=1, frame=frame)
bpy.data.images.new("Picture", 2, 2).generated_color = 0, 0, 1, 1
textured = bpy.data.materials.new("Textured"); textured.use_nodes = True; cone.data.materials.append(textured)
(photo := textured.node_tree.nodes.new("ShaderNodeTexImage")).image = bpy.data.images["Picture"]
textured.node_tree.links.new(photo.outputs[0], textured.node_tree.nodes["Principled BSDF"].inputs[0])
bpy.ops.object.camera_add(location=(4, -22, 9), rotation=(1.2, 0, 0.17)); bpy.context.scene.camera = bpy.context.object
"""
# So many that the observer would rather not walk them again.
MANY = "bm = bmesh.new(); bmesh.ops.create_grid(bm, x_segments=45, y_segments=45, size=4); bm.to_mesh(field.data)"
PRELUDE = "import bmesh, random; O, S = bpy.data.objects, bpy.context.scene; r = random.uniform(0.5, 0.9)\n"
EDITS = [
    "O['Cube'].location.z += r",
    "O['Cube'].data.vertices[0].co.x -= r",
    "v = O['Cube'].data.vertices; v.foreach_set('co', [c * (0.7 + r) for p in v for c in p.co])",
    "a = O['Cone'].data.attributes['position'].data; a.foreach_set('vector', [c + r for p in a for c in p.vector])",
    "f = O['Cube'].data.polygons; f.foreach_set('material_index', [1 - p.material_index for p in f]); O['Cube'].data.materials[1].diffuse_color = r, 0, r, 1",
    "O.foreach_set('location', [c + r * (n == 0 and o.type == 'MESH') for o in O for n, c in enumerate(o.location)])",
    "O['Ring'].data.splines[0].bezier_points.foreach_set('radius', [3 * r] * 4)",
    "O['Ring'].data.splines.new('POLY').points.add(1); O['Ring'].data.splines[-1].points[1].co = r, 0, 3 * r, 1",
    "O['Text'].data.body += 'W'",
    "O['Blob'].data.elements[0].radius += r",
    "O['Cube'].modifiers.new('Array', 'ARRAY').relative_offset_displace = 0, 0, 1.1",
    "O['Cube'].data.materials[0].node_tree.nodes['Principled BSDF'].inputs[0].default_value = r, 0.1, 1 - r, 1; O['Cube'].data.materials[1].diffuse_color = 0, r, 0, 1",
    "O['Cube'].data.materials[0].name += 'x'",
    "m = O['Cube'].data.materials; m[0], m[1] = (bpy.data.materials.new('New') for _ in range(2)); m[0].use_nodes = True",
    "bpy.data.images['Picture'].pixels.foreach_set([r, 1 - r, 0, 1] * 4)",
    "O['Field'].modifiers[0]['Socket_2'] = r, r, r",
    "O['Field'].modifiers[0]['Socket_2'][2] = 2 * r",
    "O['Ball']['lift'] = 4 * r",
    "O['Rig'].pose.bones[0].location.x += r",
    "O['Ball'].data.shape_keys.key_blocks[1].value = r",
    "S.frame_set(S.frame_current + 4)",
    "S.frame_current += 3",
    "O['Cube'].scale.y += r; S.frame_set(S.frame_current)",
    "O['Cone'].animation_data.action.fcurves[0].keyframe_points.foreach_set('co', [1, 3 * r, 30, 5 * r])",
    "O['Twin'].hide_render = not O['Twin'].hide_render",
    "O['Text'].hide_set(not O['Text'].hide_get())",
    "O['Ring'].hide_viewport = not O['Ring'].hide_viewport",
    "c = bpy.data.collections['Group']; c.hide_render = not c.hide_render",
    "c = bpy.context.view_layer.layer_collection.children['Group']; c.exclude = not c.exclude",
    "bpy.data.collections['Group'].instance_offset.x += r",
    "bpy.ops.mesh.primitive_monkey_add(location=(9 * r - 6, -3, 0)); bpy.context.object.parent = O['Cube']",
    "O['Cube'].hide_render = not O['Cube'].hide_render",
    "O['Text'].data.materials.append(bpy.data.materials['Plain']); O['Text'].material_slots[0].material.diffuse_color = r, r, 0, 1",
    "O['Cone'].keyframe_insert('location', index=1, frame=30 + 90 * r)",
    "O['Cube'].keyframe_insert('color', frame=90 * r)",
    "O['Ball'].instance_type = 'VERTS'; O['Blob'].parent = O['Ball']; O['Blob'].scale = [0.2 * r] * 3",
    "bpy.data.collections['Group'].objects.link(O['Cube'].copy())",
    "O.remove(next((o for o in O if o.name.startswith('Suz')), None) or O.new('None', None)); O['Ring'].location.z += r",
    "S.camera.data.lens *= 0.4 + r",
    "S.camera.name += 'x'",
    "h = bpy.app.handlers.depsgraph_update_post; kept = h[:]; h.clear(); O['Cube'].data.vertices[1].co.z += r; bpy.context.view_layer.update(); h += kept",
    "[h.clear() for h in getattr(bpy.app, 'hand' + 'lers') if isinstance(h, list)]; O['Cube'].data.vertices[2].co.y += r",
]  # fmt: skip
# Makes Blender evaluate everything again, and the observer forget all that it knew.
AFRESH = """
for kind in (bpy.data.objects, bpy.data.meshes, bpy.data.curves, bpy.data.materials, bpy.data.actions):
    for data in kind: data.update_tag()
bpy.context.scene.frame_set(bpy.context.scene.frame_current)
bpy.app.handlers.depsgraph_update_post.clear()
"""


def same(one, two):
    return one["scene"] == two["scene"] and (one["frame"] == two["frame"]).all()


@pytest.mark.parametrize("instances", ["", MANY], ids=["few instances", "many"])
def test_each_kind_of_edit_shows_at_once(env, instances):
    stale = []
    for edit in EDITS:
        env.reset(seed=0)
        before = run(env, SCENE + instances)
        cached = run(env, PRELUDE + edit)
        if same(before, cached) or not same(cached, run(env, AFRESH)):
            stale.append(edit)
    assert not stale


@pytest.mark.parametrize("seed", range(6))
def test_after_any_run_of_edits_the_cache_agrees_with_a_fresh_walk(env, seed):
    chance = random.Random(seed)
    run(env, SCENE + MANY * (seed % 2))
    for _ in range(6):
        edits = chance.choices(EDITS, k=5)
        cached = [run(env, PRELUDE + edit) for edit in edits][-1]
        assert same(cached, run(env, AFRESH)), edits


def test_the_json_describes_the_evaluated_scene(env):
    run(env, SCENE)
    obs = run(
        env, "bpy.context.scene.frame_set(30); bpy.data.objects['Cube'].modifiers.new('A', 'ARRAY').count = 3"
    )
    found, scene = objects(obs), json.loads(obs["scene"])
    assert found["Cube"]["dimensions"] == [6, 2, 2] and found["Cube"]["modifiers"] == ["ARRAY"]
    assert found["Twin"]["parent"] == "Cube" and found["Cone"]["location"] == [-6, 3, 0]
    assert found["Cone"]["animation"] == {"keyed": ["location"], "frames": [1, 30]}
    assert (found["Field"]["instances"], found["Field"]["triangles"]) == (4, 4 * 36)
    assert found["Copies"]["dimensions"] == [2, 2, 2] and found["Ring"]["dimensions"][2] == 0.4
    assert (scene["camera"], scene["frame"], scene["materials"]["Textured"]["color"]) == (
        "Camera",
        30,
        [0, 0, 1],
    )


def test_watching_for_changes_leaves_bpy_as_it_is(env):
    source = (
        "import numpy; w = bpy.context.scene.world; w['a'] = w; print(w['a'].name, numpy.array([w]).shape)"
    )
    assert run(env, source)["result"] == "World (1,)\n"


def test_edit_mode_shows_and_stays(env):
    before = run(env, "bpy.ops.mesh.primitive_cube_add(enter_editmode=True)")
    after = run(
        env, "import bmesh\nfor v in bmesh.from_edit_mesh(bpy.context.object.data).verts: v.co.z *= 2"
    )
    assert objects(after)["Cube"]["dimensions"] == [2, 2, 4] and not same(before, after)
    assert (
        run(env, "print(bpy.context.mode, len(bpy.context.object.data.vertices))")["result"]
        == "EDIT_MESH 0\n"
    )


def test_observing_adds_nothing_to_the_users_data(env):
    census = "print([len(v) for k in dir(bpy.data) if isinstance(v := getattr(bpy.data, k), bpy.types.bpy_prop_collection)], bpy.context.selected_objects, bpy.data.filepath)"
    inside = run(env, SCENE + census)["result"]
    play(
        env,
        [call("get_scene_info"), call("measure", object_names=["Ring"]), call("render", size=16, samples=1)],
    )
    assert run(env, census)["result"] == inside


GLOW = """
for item, color in zip([o for o in bpy.data.objects if o.type in ("MESH", "FONT", "CURVE", "META")], COLOURS * 9):
    glow = bpy.data.materials.new("Glow"); glow.use_nodes = True
    light = glow.node_tree.nodes.new("ShaderNodeEmission"); light.inputs[0].default_value = *color, 1
    glow.node_tree.links.new(light.outputs[0], glow.node_tree.nodes["Material Output"].inputs[0])
    item.data.materials.clear(); item.data.materials.append(glow)
bpy.context.scene.view_settings.view_transform = "Standard"
bpy.context.scene.render.resolution_x = bpy.context.scene.render.resolution_y = 512
"""
ROOM = """
for at, turn in (((0, 0, 0), (0, 0, 0)), ((0, 0, 3), (0, 0, 0)), ((3, 0, 0), (0, 1.57, 0)), ((0, 4, 0), (1.57, 0, 0)), ((-1, 0, 0), (0, 1.57, 0))):
    bpy.ops.mesh.primitive_plane_add(size=40, location=at, rotation=turn)
bpy.ops.mesh.primitive_monkey_add(location=(1, 2.5, 1))
bpy.ops.object.camera_add(location=(0, -1, 1.5), rotation=(1.5, 0.1, -0.3))
bpy.context.scene.camera = bpy.context.object; bpy.context.object.data.lens = 16
"""


@pytest.mark.parametrize(
    "scene",
    [
        SCENE,
        SCENE
        + "c = bpy.context.scene.camera.data; c.type, c.ortho_scale, c.shift_x, c.shift_y = 'ORTHO', 16, 0.1, -0.1",
        SCENE
        + "c = bpy.context.scene.camera.data; c.sensor_fit, c.shift_y, c.clip_start = 'VERTICAL', 0.1, 23",
        SCENE + "bpy.data.objects.remove(bpy.context.scene.camera)",
        ROOM,
    ],
    ids=["camera", "orthographic", "clipped", "fitted", "interior"],
)
def test_silhouettes_agree_with_cycles(make_env, scene):
    env = make_env(frame_size=128)
    env.reset(seed=0)
    frame = run(env, scene + "\nCOLOURS = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]" + GLOW)["frame"]
    (traced,) = play(env, [call("render", size=128, samples=4)])["images"]
    solid, cycles = (
        np.where(np.ptp(p, axis=2) > 0.55 * p.max(axis=2), p.argmax(axis=2), -1) for p in (frame, traced)
    )
    covered = (solid >= 0) | (cycles >= 0)
    # Cycles blends the pixels along an edge, so only those whose neighbours agree are compared.
    inner = np.all([np.roll(solid, step, axis) == solid for step in (-1, 1) for axis in (0, 1)], axis=0)
    assert (covered & inner).sum() > 200 and len(np.unique(solid)) >= 3
    assert (solid == cycles)[covered & inner].mean() > 0.98


def test_fitted_views_are_upright(env):
    frame = run(env, "bpy.ops.mesh.primitive_cone_add(depth=4)")["frame"]
    widths = (np.abs(frame.astype(int) - frame[:, :1]).sum(axis=2) > 0).sum(axis=1)
    assert widths[180] > 2 * widths[80] > 0
