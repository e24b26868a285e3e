"""Blender features that real briefs ask for, under the sandbox. Each script asserts its own result."""

import pytest

from bw_reward import Evidence
from playing import call, objects, play, run

SCENE = """
import os, numpy as np
S, C = bpy.context.scene, bpy.context
bpy.ops.object.camera_add(location=(0, -8, 0), rotation=(1.5708, 0, 0)); S.camera = C.object
bpy.ops.object.light_add(type="SUN", rotation=(1, 0, 0))
bpy.ops.mesh.primitive_cube_add(); cube = C.object
S.render.resolution_x = S.render.resolution_y = 32; S.cycles.samples, S.cycles.use_denoising = 2, False
def pixels(path):
    image = bpy.data.images.load(path); return np.array(image.pixels).reshape(32, 32, 4)
def still(path="exports/a.png"):
    S.render.filepath = path; bpy.ops.render.render(write_still=True); return pixels(path)
def evaluated(item): return item.evaluated_get(C.evaluated_depsgraph_get())
def round_trip(save, load, name):
    path = os.path.abspath("exports/" + name); save(filepath=path); bpy.data.objects.remove(cube); load(filepath=path)
    assert [round(o.dimensions.x, 3) for o in S.objects if o.type == "MESH"] == [2]
def fluid(make):
    cube.scale = [0.4] * 3; make(); settings = C.object.modifiers[0].domain_settings
    settings.resolution_max, settings.cache_frame_end, settings.cache_type = 16, 8, "ALL"
    return C.object, settings
"""

FEATURES = {
    "H.264": """
S.frame_end, S.render.filepath, S.render.image_settings.file_format = 3, "//exports/a.mp4", "FFMPEG"
S.render.ffmpeg.format, S.render.ffmpeg.codec = "MPEG4", "H264"; bpy.ops.render.render(animation=True)
assert bpy.data.movieclips.load("exports/a.mp4").frame_duration == 3
""",
    "EXR and denoising": """
S.render.image_settings.file_format, S.cycles.use_denoising = "OPEN_EXR", True
assert still("exports/a.exr")[16, 16, 0] > 0.1
""",
    "compositor": """
S.use_nodes = True; nodes, links = S.node_tree.nodes, S.node_tree.links; invert = nodes.new("CompositorNodeInvert")
links.new(nodes["Render Layers"].outputs[0], invert.inputs[1]); links.new(invert.outputs[0], nodes["Composite"].inputs[0])
assert still()[0, 0, 0] > 0.6
""",
    "glTF": "round_trip(bpy.ops.export_scene.gltf, bpy.ops.import_scene.gltf, 'a.glb')",
    "FBX": "round_trip(bpy.ops.export_scene.fbx, bpy.ops.import_scene.fbx, 'a.fbx')",
    "OBJ": "round_trip(bpy.ops.wm.obj_export, bpy.ops.wm.obj_import, 'a.obj')",
    "USD": "round_trip(bpy.ops.wm.usd_export, bpy.ops.wm.usd_import, 'a.usdc')",
    "USDZ": "round_trip(bpy.ops.wm.usd_export, bpy.ops.wm.usd_import, 'a.usdz')",
    "baking": """
cube.data.materials.append(m := bpy.data.materials.new("M")); m.use_nodes = True
node = m.node_tree.nodes.active = m.node_tree.nodes.new("ShaderNodeTexImage"); node.image = bpy.data.images.new("I", 8, 8)
bpy.ops.object.bake(type="NORMAL"); assert max(list(node.image.pixels)[2::4]) > 0.9
""",
    "particles": """
cube.modifiers.new("P", "PARTICLE_SYSTEM"); cube.particle_systems[0].settings.count = 20
for frame in range(1, 12): S.frame_set(frame)
first = evaluated(cube).particle_systems[0].particles[0]; assert first.alive_state == "ALIVE" and first.velocity.z < -2
""",
    "cloth": """
cube.modifiers.new("C", "CLOTH").point_cache.frame_end = 10; bpy.ops.ptcache.bake_all(); S.frame_set(10)
assert evaluated(cube).data.vertices[0].co.z < -1.1
""",
    "hair": """
bare = still(); bpy.ops.object.quick_fur(density="LOW", length=1, radius=0.01)
assert len(evaluated(next(o for o in S.objects if o.type == "CURVES")).data.curves) and abs(still("exports/b.png") - bare).max() > 0.1
""",
    "volumes": """
cube.hide_render = True; bare = still(); bpy.ops.object.volume_add()
C.object.modifiers.new("V", "MESH_TO_VOLUME").object = cube
assert abs(still("exports/b.png") - bare)[16, 16].max() > 0.02
""",
    "text in Chinese": """
bpy.ops.object.text_add(); counts = set()
for word in "一凳":
    C.object.data.body = word; counts.add(len(evaluated(C.object).to_mesh().vertices))
assert len(counts) == 2 and min(counts) > 3
""",
    "rigify": """
bpy.ops.preferences.addon_enable(module="rigify"); bpy.ops.object.armature_add(); bpy.ops.object.mode_set(mode="POSE")
(group := C.object.data.collections.new("Main")).assign(C.object.data.bones[0]); group.rigify_ui_row = 1
C.object.pose.bones[0].rigify_type = "basic.super_copy"; bpy.ops.pose.rigify_generate()
assert "DEF-Bone" in C.object.data.bones
""",
    "auto smooth": """
assert bpy.ops.object.shade_auto_smooth(angle=0.5) == {"FINISHED"}
assert all(edge.use_edge_sharp for edge in evaluated(cube).data.edges) and cube.data.polygons[0].use_smooth
""",
    "rigid bodies baked to keys": """
bpy.ops.rigidbody.object_add(); bpy.ops.rigidbody.bake_to_keyframes(frame_start=1, frame_end=12); S.frame_set(12)
assert cube.rigid_body is None and cube.location.z < -0.5
""",
    "keying the selection": """
bpy.ops.anim.keyframe_insert_menu(type="Location"); assert len(cube.animation_data.action.fcurves) == 3
""",
    "EEVEE": """
S.render.engine, S.eevee.taa_render_samples = "BLENDER_EEVEE_NEXT", 2
assert still()[16, 16, 0] > 0.3 and S.render.engine == "BLENDER_EEVEE_NEXT"
S.render.filepath = "exports/b.png"; bpy.ops.render.opengl(write_still=True); assert os.path.exists("exports/b.png")
""",
    "liquid": """
domain, settings = fluid(bpy.ops.object.quick_liquid); settings.use_mesh = True; bpy.ops.fluid.bake_all()
tops = [(S.frame_set(frame), max(v.co.z for v in evaluated(domain).data.vertices))[1] for frame in (1, 8)]
assert len(evaluated(domain).data.vertices) > 8 and tops[1] < tops[0] - 0.05, tops
""",
    "smoke": """
domain, settings = fluid(bpy.ops.object.quick_smoke); settings.use_noise = True; bpy.ops.fluid.bake_all(); S.frame_set(8)
assert max(evaluated(domain).modifiers[0].domain_settings.density_grid) > 0.1
""",
}


@pytest.mark.parametrize("feature", FEATURES)
def test_feature(env, feature):
    assert "Camera" in objects(run(env, SCENE + FEATURES[feature]))
    assert play(env, [call("submit")])["grade"]["unusable"] is None


def test_a_baked_liquid_survives_a_crash_and_reaches_the_judge(env):
    baked = objects(run(env, SCENE + FEATURES["liquid"]))["Liquid Domain"]["triangles"]
    obs = env.step(call("execute_blender_code", code="import os; os.abort()"))[0]
    assert objects(obs)["Liquid Domain"]["triangles"] == baked > 12
    with Evidence(play(env, [call("submit")])["submission"], env.unwrapped.task) as evidence:
        assert evidence.scene.objects["Liquid Domain"].facts["triangles"] == baked


def test_exporters_print_no_times_but_keep_their_warnings(env):
    source = "bpy.ops.mesh.primitive_cube_add(); print('Took: 0.120'); bpy.ops.export_scene.fbx(filepath='a.fbx')\n"
    source += "bpy.ops.export_scene.gltf(filepath='a.glb'); bpy.ops.import_scene.gltf(filepath='a.glb')"
    assert run(env, source)["result"] == "Took: 0.120\n"
    asked = "bpy.ops.export_scene.gltf(filepath='b.glb', export_draco_mesh_compression_enable=True)"
    assert "Draco mesh compression is not available" in run(env, asked)["result"]
