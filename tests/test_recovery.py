"""Recovery and snapshots keep all of an episode's state."""

import errno
import hashlib
import subprocess
import sys

import pytest

from blender_server import workspace
from playing import call, code, objects, play, run

STATES = {
    "unused data": (
        "bpy.data.materials.new('Spare'); bpy.data.objects.new('Loose', bpy.data.meshes.new('M'))",
        "print([(d.name, d.users, d.use_fake_user) for d in (*bpy.data.materials, *bpy.data.objects, *bpy.data.meshes)])",
    ),
    "painted pixels": (
        "bpy.data.images.new('Paint', 4, 4).pixels[:4] = 1, 0.2, 0, 1",
        "i = bpy.data.images['Paint']; print(i.pixels[:4], i.packed_file, i.source)",
    ),
    "edit mode": (
        "import bmesh; bpy.ops.mesh.primitive_cube_add(enter_editmode=True)\n"
        "for v in bmesh.from_edit_mesh(bpy.context.object.data).verts: v.co.z *= 3",
        "import bmesh; print(bpy.context.mode, [v.co.z for v in bmesh.from_edit_mesh(bpy.context.object.data).verts])",
    ),
    "a simulation under way": (
        "bpy.ops.mesh.primitive_cube_add(); bpy.ops.rigidbody.object_add()\n"
        "for frame in range(1, 20): bpy.context.scene.frame_set(frame)",
        "print(bpy.context.object.matrix_world.translation)",
    ),
    "a change that is not keyed": (
        "bpy.ops.mesh.primitive_cube_add(); o = bpy.context.object; o.keyframe_insert('location')\n"
        "bpy.context.view_layer.update(); o.location.x = 3",
        "print(bpy.context.object.location)",
    ),
    "the clock": (
        "import time; bpy.context.scene['when'] = str(time.time_ns())",
        "print(bpy.context.scene['when'])",
    ),
    "a file that is appended to": ("open('notes', 'a').write('once')", "print(open('notes').read())"),
    "the file's path": (
        "import os; bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath('exports/a.blend')); bpy.data.texts.new('Later')",
        "print(bpy.data.filepath, bpy.path.abspath('//'))\n"
        "with open('exports/a.blend', 'rb') as saved: print(b'Later' in saved.read(), len(bpy.data.texts))",
    ),
    "an image by absolute path": (
        "import os; i = bpy.data.images.new('I', 2, 2); i.generated_color = 0, 1, 0, 1; i.save(filepath='i.png')\n"
        "bpy.data.images.remove(i); bpy.data.images.load(os.path.abspath('i.png'))",
        "i = bpy.data.images['i.png']; print(i.filepath, i.pixels[:4])",
    ),
    "a handler": (
        "bpy.app.handlers.save_pre.append(lambda *_: bpy.data.texts.new('Saved'))",
        "print(len(bpy.app.handlers.save_pre), len(bpy.data.texts))",
    ),
}


@pytest.mark.parametrize("route", ["replay", "checkpoint", "snapshot"])
@pytest.mark.parametrize("state", STATES)
def test_state_survives(env, make_env, state, route):
    setup, probe = STATES[state]
    run(env, setup)
    if route == "checkpoint":
        run(env, "open('written', 'w')")
    before = run(env, probe)
    if route == "snapshot":
        snapshot = env.unwrapped.snapshot()
        env.close()
        env = make_env("bar_chart")
        env.reset(options={"snapshot": snapshot})
    else:
        assert (
            "as they were" in env.step(code("bpy.ops.wm.read_homefile(); import os; os.abort()"))[0]["result"]
        )
    after = run(env, probe)
    assert (after["result"], after["scene"]) == (before["result"], before["scene"])
    assert (after["frame"] == before["frame"]).all()


def test_slow_work_is_saved_and_not_done_again(env):
    run(env, "import select; select.select([], [], [], 2.1); bpy.ops.mesh.primitive_cube_add()")
    assert env.unwrapped.episode.session._checkpoint.edits == 1


def test_a_snapshot_goes_on_in_another_process(make_env, tmp_path):
    env = make_env("dining_refit", max_steps=20)
    env.reset(seed=5)
    flawed = env.unwrapped.task.flawed["vase_deleted"]
    obs, *_ = [env.step(action) for action in flawed[:-1]][-1]
    (tmp_path / "state").write_bytes(env.unwrapped.snapshot())
    script = f"""
import errno
import hashlib, gymnasium as gym
env = gym.make("bw_gym:BlenderWorld-v0", max_steps=20)
obs, info = env.reset(options={{"snapshot": open({str(tmp_path / "state")!r}, "rb").read()}})
print(hashlib.sha256(repr([str(obs[k]) if k not in ("frame", "reference") else obs[k].tobytes() for k in sorted(obs)]).encode()).hexdigest())
print(info["task"], info["variant"], env.step({{"name": "submit"}})[1])
"""
    seen = repr([str(obs[k]) if k not in ("frame", "reference") else obs[k].tobytes() for k in sorted(obs)])
    printed = subprocess.run(
        [sys.executable, "-c", script], check=True, capture_output=True, text=True
    ).stdout
    reward = play(env, [call("submit")])["grade"]["score"] / 100
    assert printed.split() == [hashlib.sha256(seen.encode()).hexdigest(), "dining_refit", "5", str(reward)]


def test_a_snapshot_draws_the_same_random_numbers(env):
    draw = "import random; print(random.random())"
    first, snapshot = run(env, draw)["result"], env.unwrapped.snapshot()
    second = run(env, draw)["result"]
    env.reset(options={"snapshot": snapshot})
    assert run(env, draw)["result"] == second != first


def test_what_is_not_a_snapshot_is_refused(env):
    good = env.unwrapped.snapshot()
    for bad in ("path/to/file", b"", good[:-9], good[:40] + bytes(9) + good[49:]):
        with pytest.raises(ValueError, match="snapshot"):
            env.reset(options={"snapshot": bad})


def test_a_reset_outlasts_a_disk_that_was_full_for_a_moment(make_env, monkeypatch):
    def full_once(*_):
        monkeypatch.undo()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(workspace, "populate", full_once)
    assert objects(make_env("dining_refit").reset(seed=0)[0])
