"""A file that is opened only to be rendered gives the judge just what a plain opening gives."""

import numpy as np
import pytest

from blender_server import protocol
from blender_server.client import Worker
from bw_reward import media
from bw_reward.viewer import Viewer
from judged_scenes import build
from test_observation import EDITS, PRELUDE, SCENE

COUNT = "print(len(bpy.data.scenes))"
STILL = "\nbpy.data.batch_remove(bpy.data.actions)"
SIMULATED = "bpy.ops.mesh.primitive_cube_add(); bpy.ops.rigidbody.object_add()"
ODDITIES = [
    "bpy.context.view_layer.objects.active = O['Cube']; bpy.ops.object.mode_set(mode='EDIT'); bmesh.from_edit_mesh(O['Cube'].data).verts.new((0, 0, 9))",
    "bpy.context.view_layer.objects.active = O['Rig']; bpy.ops.object.mode_set(mode='POSE'); O['Rig'].hide_render = True",
    "O.remove(S.camera)",
    "bpy.data.scenes.new('Other'); bpy.data.scenes.new('bw-gym blank')",
    "bpy.context.window.scene = bpy.data.scenes.new('Other'); bpy.context.scene.collection.objects.link(O['Ring'])",
    "S.view_layers.new('Second'); S.view_layers[0].use = False",
    "O['Cone'].hide_render = True; O['Cone'].location = 0, 0, 1; O['Cube'].modifiers.new('Cut', 'BOOLEAN').object = O['Cone']",
    "O['Cube'].constraints.new('TRACK_TO').target = O['Ball']; S.camera.constraints.new('TRACK_TO').target = O['Twin']",
    "O['Cube'].driver_add('location', 0).driver.expression = 'frame / 4'; S.frame_set(9)",
    "O['Cube'].driver_add('location', 0).driver.expression = 'frame / 4'; S.frame_set(-3, subframe=0.5)",
    "S.timeline_markers.new('Cut', frame=4).camera = S.camera; S.timeline_markers.new('First', frame=1).camera = other = S.camera.copy(); S.collection.objects.link(other); other.location.x += 3",
    "O['Cube'].modifiers.new('Row', 'ARRAY').driver_add('count').driver.expression = 'frame'; O['Text'].driver_add('hide_render').driver.expression = 'frame > 3'",
    "row = O['Cube'].modifiers.new('Row', 'ARRAY'); row.keyframe_insert('count'); row.count = 5; O['Cone'].location.y = 7",
    "for item, hidden in ((O['Text'], True), (O['Ring'], False)): item.hide_render = hidden; item.keyframe_insert('hide_render'); item.hide_render = not hidden",
    "O['Cube'].modifiers.new('Finer', 'SUBSURF').render_levels = 2",
]  # fmt: skip


def seen(folder, only_to_render):
    """All that the judge is told, but for the sizes of objects that draw nothing; a picture; the scenes."""
    with Worker(readable=[folder]) as worker:
        worker.call("open", timeout=60, path=str(folder / "final.blend"), only_to_render=only_to_render)
        surveys = [worker.call("survey", timeout=60, **asked) for asked in ({}, {"frame": 5}, {})]
        for item in (item for survey in surveys for item in survey["objects"] if not item["rendered"]):
            item["facts"] = protocol.unpack(item["facts"]) | {"dimensions": None}
        png = worker.call("render", timeout=60, view="camera", size=24, samples=1, denoise="none")["png"]
        told = protocol.pack([surveys, worker.call("project", timeout=60)])
        return told, media.read_image(png), int(worker.call("probe", timeout=60, code=COUNT)[0])


@pytest.mark.parametrize("edit", [*ODDITIES, *("\n".join(EDITS[start:40:4]) for start in range(4))])
@pytest.mark.parametrize("keys", ["", STILL], ids=["keyed", "still"])
def test_it_agrees_with_a_plain_opening(tmp_path, edit, keys):
    folder = build(tmp_path / "work", f"{SCENE}\n{PRELUDE}{edit}{keys}")
    quick, plain = seen(folder, True), seen(folder, False)
    assert quick[2] == plain[2] + 1 or (not keys and "hide_render" in edit)  # The short way was taken.
    assert quick[0] == plain[0] and np.array_equal(quick[1], plain[1])


def test_a_mesh_that_is_left_in_edit_mode_keeps_its_uvs(tmp_path):
    editing = f"{SIMULATED}; bpy.ops.object.mode_set(mode='EDIT')"
    (cube,) = Viewer(build(tmp_path / "work", editing)).survey().bodies
    assert cube.facts["mesh"]["unwrapped"] == 1


def test_a_simulated_file_is_opened_plainly(tmp_path):
    assert seen(build(tmp_path / "work", SIMULATED), True)[2] == 1
