"""Starting Blender, failing to, and leaving nothing behind."""

import gc
import os
import select
import signal
import subprocess
import sys
import time
import weakref
from concurrent.futures import wait

import gymnasium as gym
import pytest

from blender_server import linux, spares
from blender_server.pool import shared_pool
from bw_reward import LocalJudge
from playing import play

OWNER = """
import sys, gymnasium as gym
from blender_server.pool import shared_pool
env = gym.make("bw_gym:BlenderWorld-v0")
env.reset()
print(shared_pool()._zygote.pid, env.unwrapped.episode.session.pid, flush=True)
if input():
    env.step({"name": "execute_blender_code", "arguments": {"code": "while True: pass"}})
"""
RESET = "import gymnasium as gym; gym.make('bw_gym:BlenderWorld-v0').reset()"


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize("ending", ["exit", "SIGKILL", "SIGKILL to the group", "SIGKILL to all"])
def test_nothing_outlives_its_owner(tmp_path, ending):
    temporary = tmp_path / ("long" * 30)  # Longer than the path of a socket may be.
    temporary.mkdir()
    options = {"env": os.environ | {"TMPDIR": str(temporary)}, "text": True, "start_new_session": True}
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options
    ) as owner:
        processes = [linux.open_process(int(pid)) for pid in owner.stdout.readline().split()]
        assert len(processes) == 2 and list(temporary.iterdir())
        print("" if ending == "exit" else "spin", file=owner.stdin, flush=True)
        if ending == "SIGKILL to all":
            owner.send_signal(signal.SIGSTOP)
            linux.kill_process(processes[0])
        if ending != "exit":
            (os.killpg if "group" in ending else os.kill)(owner.pid, signal.SIGKILL)
    assert eventually(lambda: len(select.select(processes, [], [], 0)[0]) == 2)
    if ending == "SIGKILL to all":  # Nobody is left to clean up, so the next pool does.
        subprocess.run(
            [sys.executable, "-c", "from blender_server.pool import Pool; Pool()"], check=True, **options
        )
    assert not list(temporary.iterdir())


def test_rollouts_on_a_thread_go_on_after_the_main_thread_has_returned():
    script = """
import threading, gymnasium as gym
env = gym.make("bw_gym:BlenderWorld-v0")
def roll():
    threading.main_thread().join()
    env.reset(); print(env.step({"name": "submit"})[1])
threading.Thread(target=roll).start()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "0.05\n"


def test_resets_and_forgotten_envs_leak_nothing(env):
    def usage():
        gc.collect()
        wait(started for _, started in spares._spares[os.getpid()].waiting)
        return len(list(shared_pool().root.iterdir())), len(os.listdir("/proc/self/fd"))

    before = usage()
    for _ in range(10):
        env.reset()
        gym.make("BlenderWorld-v0").reset()
    assert eventually(lambda: all(now <= then for now, then in zip(usage(), before, strict=True)))


@pytest.mark.parametrize("task", ["caster_stool", "rigged_dog"])
def test_a_judged_scene_is_freed_without_the_collector(make_env, task):
    class Watching(LocalJudge):
        def judge(self, evidence, criteria):
            scenes.extend(map(weakref.ref, (evidence.subject.scene, evidence.work.at(2).scene)))
            return super().judge(evidence, criteria)

    scenes, env = [], make_env(task, judge=Watching())
    env.reset(seed=0)
    gc.disable()
    try:
        assert play(env, env.unwrapped.task.solution)["grade"]["perfect"]
        assert [scene() for scene in scenes] == [None, None]
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("breakage", "remedy"),
    [
        ("sys.modules['bpy'] = None", "Python 3.11"),
        (
            "import ctypes\nclass Broken(ctypes.CDLL):\n def __init__(self, name, *a, **k):\n"
            "  if 'tbb' in str(name): raise OSError('libXi.so.6: cannot open shared object file')\n"
            "  super().__init__(name, *a, **k)\nctypes.CDLL = Broken",
            "apt-get install libx11-6",
        ),
        (
            "import errno, pyseccomp as s; f = s.SyscallFilter(s.ALLOW)\n"
            "f.add_rule(s.ERRNO(errno.ENOSYS), 'landlock_create_ruleset'); f.load()",
            "sandbox=False",
        ),
    ],
    ids=["no bpy", "missing library", "no Landlock"],
)
def test_a_machine_that_cannot_run_it_is_told_the_remedy(tmp_path, breakage, remedy):
    body = "".join(f"    {line}\n" for line in breakage.splitlines())
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nif 'zygote' in str(sys.orig_argv):\n{body}")
    result = subprocess.run(
        [sys.executable, "-c", RESET],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    last = result.stderr.strip().splitlines()[-1]
    assert "SetupError" in last and remedy in last


def test_a_program_that_closes_its_env_ends_without_a_warning():
    script = """
import os, gymnasium as gym, blender_server.spares as spares
with gym.make("bw_gym:BlenderWorld-v0") as env:
    env.reset()
[started.result() for _, started in spares._spares[os.getpid()].waiting]
"""
    command = [sys.executable, "-W", "error::ResourceWarning", "-c", script]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""
