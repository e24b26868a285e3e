"""Whatever a policy does, the rollout goes on."""

import json
import os
import signal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blender_server import Fault, Limits, protocol
from blender_server.client import _read_reply
from blender_server.pool import shared_pool
from playing import call, code, objects, play, run

SPOIL = "import os; bpy.data.objects['Cube'].location.x = 9; os.remove('inputs/spec.md'); open('junk', 'w')\n"
SOCKET = "import gc, zmq; from blender_server import protocol\nlink = next(o for o in gc.get_objects() if isinstance(o, zmq.Socket))\n"


@pytest.mark.parametrize(
    ("source", "kind", "hint"),
    [
        ("while True: pass", "timeout", "within 1 s"),
        ("import time; time.sleep(99)", "timeout", "within 1 s"),
        ("while True: print('x' * 1000)", "timeout", "within 1 s"),
        ("bpy.app.handlers.depsgraph_update_post.append(lambda *_: any(iter(int, 1)))", "timeout", "within"),
        ("os.abort()", "crash", "Aborted"),
        ("import ctypes; ctypes.string_at(0)", "crash", "Segmentation"),
        ("os._exit(0)", "crash", "exit code 0"),
        ("os.kill(os.getpid(), 9)", "crash", "killed"),
        (SOCKET + "link.send(b'junk')", "crash", "cannot be read"),
        (SOCKET + "[link.send(protocol.pack([n, ['', None, True, ['{', None]], None])) for n in range(9)]", "crash", "read"),
        ("x = bytearray(10**12)", "limit", "memory"),
        ("x = b'x' * (400 << 20)\nwhile True: pass", "limit", "memory cap"),
        ("bpy.app.driver_namespace['x'] = b'x' * (320 << 20)", "limit", "memory cap"),
        ("open('big', 'wb').write(bytes(9 << 20))", "limit", "disk cap"),
        ("for n in range(9): open(f'../tmp/{n}', 'wb').write(bytes(1 << 20))", "limit", "disk cap"),
        ("import tempfile\nkept = [tempfile.TemporaryFile() for _ in range(3)]\nfor f in kept: f.write(bytes(5 << 20))\nwhile True: pass", "limit", "disk cap"),
        ("os.makedirs('a/' * 40)", "limit", "nest"),
        ("for n in range(20_001): open(str(n), 'w').close()", "limit", "20000 files"),
        ("import threading, time; threading.stack_size(1 << 16)\nfor _ in range(257 + 8 * os.cpu_count()): threading.Thread(target=time.sleep, args=[99]).start()\nwhile True: pass", "limit", "threads"),
    ],
    ids=lambda value: value[-28:],
)  # fmt: skip
def test_after_a_hang_a_crash_or_a_limit_all_is_as_before(make_env, source, kind, hint):
    timeout = 1 if kind == "timeout" else 20
    env = make_env(step_timeout=timeout, limits=Limits(memory=300 << 20, disk=8 << 20))
    env.reset(seed=0)
    before = run(env, "bpy.ops.mesh.primitive_cube_add()")
    obs, reward, terminated, _, info = env.step(code(SPOIL + source))
    assert (info["error"]["kind"], reward, terminated) == (kind, 0, False), obs["result"]
    assert hint in obs["result"] and "as they were" in obs["result"]
    after = run(env, "import os; print(sorted(os.listdir()), os.listdir('inputs'))")
    assert after["result"] == "['exports', 'inputs'] ['spec.md']\n"
    assert obs["scene"] == after["scene"] == before["scene"] and (after["frame"] == before["frame"]).all()


def test_too_many_files_and_threads_left_running(env):
    for source in (
        "for n in range(20_001): open(str(n), 'w')",
        "import threading as t; t.Timer(99, print).start()",
    ):
        assert env.step(code(source))[4]["error"]["kind"] == "limit"
    assert run(env, "import os; print(len(os.listdir()))")["result"] == "2\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def f():\n    return {}['k']\nf()", "KeyError: 'k'\n  line 4: f()\n  line 3: return {}['k']"),
        ("import sys; sys.exit(3)", "exit(3)"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt\n  line 2"),
        ("def f(): f()\nf()", "RecursionError"),
        ("input()", "EOFError"),
        ("raise ValueError('x' * 10**7)", "characters left out"),
        ("bpy.ops.mesh.bevel()", "line 2: bpy.ops.mesh.bevel()"),
    ],
)
def test_an_exception_names_its_line_and_keeps_what_was_done(env, source, expected):
    obs, _, _, _, info = env.step(code("bpy.ops.mesh.primitive_cube_add(); print('so far')\n" + source))
    assert info["error"]["kind"] == "python" and expected in info["error"]["message"]
    assert obs["result"].startswith("so far\n") and "Cube" in objects(obs)


def test_code_that_does_not_compile(env):
    assert "SyntaxError: '(' was never closed\n  line 2: f(" in env.step(code("x = 1\nf("))[0]["result"]
    assert env.step(code("x = '\0\ud800'"))[4]["error"]["kind"] in ("python", "invalid_action")


@pytest.mark.parametrize(
    "source",
    [
        "for n in range(200_000): print(n)",
        "import os; os.write(1, bytes(10**7)); os.write(2, b'\\xff')",
        "import sys; sys.stdout.buffer.write(b'\\xff\\x00\\xfe'); print('\\ud800'); sys.stdout.close()",
        "bpy.ops.mesh.primitive_cube_add(); bpy.context.object.name = '\"\\\\\\n😀' + '凳' * 40",
        r"open('a.obj', 'wb').write(b'o \xff\xfe\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl \xe9\nf 1 2 3')"
        "; bpy.ops.wm.obj_import(filepath='a.obj')",
        "open(b'\\xff\\xfe', 'w')",
        "bpy.ops.mesh.primitive_cube_add(); bpy.context.object.location.x = float('nan')",
        "bpy.ops.mesh.primitive_cube_add(); bpy.context.object.data.vertices[0].co.x = float('inf')",
        "bpy.ops.object.camera_add(); c = bpy.context.scene.camera = bpy.context.object; c.scale = 0, 0, 0",
        "bpy.ops.wm.read_factory_settings()",
        "bpy.ops.wm.read_factory_settings(use_empty=True)",
        "bpy.ops.wm.save_as_mainfile(filepath='a.blend'); bpy.ops.wm.open_mainfile(filepath='a.blend')",
        "bpy.context.window.scene = bpy.data.scenes.new('Other'); bpy.data.scenes.remove(bpy.data.scenes['Scene'])",
        "import os, shutil, sys; os.chdir('inputs'); shutil.rmtree('../exports'); sys.setrecursionlimit(60)",
        "bpy.context.scene.render.use_border = True",
        "r = bpy.context.scene.render; r.image_settings.file_format = 'FFMPEG'; r.resolution_percentage = 1",
    ],
    ids=lambda source: source[-30:],
)
def test_odd_but_harmless_code_still_leads_to_a_full_score(env, source):
    obs = run(env, source)
    assert obs in env.observation_space and obs["result"].encode().decode() == obs["result"]
    json.loads(obs["scene"], parse_constant=pytest.fail)
    run(env, "bpy.data.batch_remove(bpy.data.objects); s = bpy.context.scene\n"
             "s.world = s.world or bpy.data.worlds.new('World'); s.world.use_nodes = True")  # fmt: skip
    env.step(code("import os; os.abort()"))
    assert play(env, env.unwrapped.task.solution)["grade"]["score"] == 100


def test_a_late_reply_is_not_taken_for_the_answer(env):
    assert (
        run(env, SOCKET + "link.send(protocol.pack([1, 'late', None])); print('fresh')")["result"]
        == "fresh\n"
    )


@pytest.mark.parametrize("victim", ["worker", "zygote"])
def test_a_kill_from_outside_goes_unnoticed(env, victim):
    *steps, submit = env.unwrapped.task.solution
    for action in steps[:2]:
        play(env, [action])
        os.kill(
            env.unwrapped.episode.session.pid if victim == "worker" else shared_pool()._zygote.pid,
            signal.SIGKILL,
        )
    assert play(env, [*steps[2:], call("get_scene_info"), submit])["grade"]["score"] == 100


@settings(max_examples=300)
@given(st.binary(max_size=40), st.integers(0, 60))
def test_any_bytes_are_a_reply_or_a_fault(noise, place):
    good = protocol.pack([3, {"frame": np.zeros((2, 2, 3), np.uint8)}, None])
    try:
        number, _, _ = _read_reply(memoryview(good[:place] + noise + good[place + len(noise) :]))
    except Fault as fault:
        assert fault.kind == "crash"
    else:
        assert isinstance(number, int)
