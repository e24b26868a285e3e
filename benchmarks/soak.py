"""Many episodes under faults: `soak.py [EPISODES]`. It exits with 1 if one is lost or wrongly scored.

Workers and the zygote are killed at random, policies hang and crash, the judge has outages, and the disk fills.
A fifth of the episodes solve a variant that is new, so that the caches fill and turn over.
It runs in a mount namespace of its own (`unshare`), on a 512 MB tmpfs, so that no other disk is touched.
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium as gym
import numpy as np

from blender_server import ServerError
from blender_server.pool import shared_pool
from bw_envs import load_task
from bw_reward import JudgeError, LocalJudge
from harness import code, machine, megabytes, table

EPISODES = int(sys.argv[1]) if sys.argv[1:] else 5000
ENVS = 16
FLAWS = (None, *load_task("gallery_plinth").flawed)
PROBLEMS = [("gallery_plinth", variant, flaw) for variant in range(4) for flaw in FLAWS]
FAMILIES = ("caster_stool", "dining_refit", "bar_chart", "toy_train")
counts, samples, outage, done = Counter(), [], threading.Event(), threading.Event()


class Flaky(LocalJudge):
    def judge(self, evidence, criteria):
        if outage.is_set():
            raise ConnectionError("an outage")
        return super().judge(evidence, criteria)


def play(env, problem, mishap=None):
    name, variant, flaw = problem
    env.reset(options={"task": name, "variant": variant})
    task = env.unwrapped.task
    first, *rest = task.flawed[flaw] if flaw else task.solution
    for action in [first, *([code(mishap)] if mishap else []), *rest]:
        obs, _, terminated, _, info = env.step(action)
        if info["error"] and action.get("arguments") != {"code": mishap}:
            print("A sound action failed:", obs["result"])
    assert terminated
    return info["grade"]


def run(number, expected):
    chance = random.Random(number)
    with gym.make(
        "bw_gym:BlenderWorld-v0", task="gallery_plinth", judge=Flaky(), step_timeout=1, threads=1
    ) as env:
        for episode in range(number, EPISODES, ENVS):
            new = chance.random() < 0.2
            problem = (chance.choice(FAMILIES), episode, None) if new else chance.choice(PROBLEMS)
            spoil = "bpy.data.batch_remove(bpy.data.objects); import os, time; "
            mishap = chance.choices([None, spoil + "time.sleep(9)", spoil + "os.abort()"], [94, 3, 3])[0]
            counts["hangs and crashes of the policy"] += bool(mishap)
            while True:
                try:
                    grade = play(env, problem, mishap)
                    right = grade["perfect"] if new else grade == expected[problem]
                    counts["episodes scored rightly" if right else "episodes scored WRONGLY"] += 1
                    break
                except (JudgeError, ServerError) as error:
                    counts[f"tries that raised {type(error).__name__}, and were played again"] += 1
                    time.sleep(0.2)


def fill_disk():
    filler = Path(tempfile.gettempdir(), "filler")
    with contextlib.suppress(OSError), open(filler, "wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 22))
    time.sleep(0.3)
    filler.unlink()


def sabotage():
    chance, pool = random.Random(0), shared_pool()
    while not done.wait(0.5):
        fault = chance.choices(
            ["workers killed", "zygotes killed", "judge outages", "times the disk was full"], [88, 4, 4, 4]
        )[0]
        with contextlib.suppress(AttributeError, IndexError, ProcessLookupError, FileNotFoundError):
            zygote = pool._zygote.pid
            children = Path(f"/proc/{zygote}/task/{zygote}/children").read_text().split()
            used = os.statvfs(tempfile.gettempdir())
            samples.append(
                (
                    megabytes(os.getpid(), "Anonymous"),
                    megabytes(zygote, "Anonymous"),
                    len(os.listdir("/proc/self/fd")),
                    (used.f_blocks - used.f_bfree) * used.f_bsize / 1e6,
                )
            )
            if fault == "judge outages":
                outage.set()
                time.sleep(0.3)
                outage.clear()
            elif fault == "times the disk was full":
                fill_disk()
            else:
                os.kill(zygote if fault == "zygotes killed" else int(chance.choice(children)), signal.SIGKILL)
            counts[fault] += 1


def main():
    machine()
    with gym.make("bw_gym:BlenderWorld-v0", task="gallery_plinth") as env:
        expected = {problem: play(env, problem) for problem in PROBLEMS}
    began, saboteur = time.monotonic(), threading.Thread(target=sabotage, daemon=True)
    saboteur.start()
    with ThreadPoolExecutor(ENVS) as threads:
        list(threads.map(run, range(ENVS), [expected] * ENVS))
    done.set()
    saboteur.join()
    table(("", "Count"), [("seconds", round(time.monotonic() - began)), *sorted(counts.items())])
    fifths = np.array([np.median(part, axis=0) for part in np.array_split(samples, 5)])
    names = ("Caller's memory, MB", "Zygote's memory, MB", "Descriptors", "Temporary files, MB")
    table(
        ("Median in each fifth of the run", *"12345"),
        [(name, *(f"{value:.0f}" for value in row)) for name, row in zip(names, fifths.T, strict=True)],
    )
    sys.exit(counts["episodes scored rightly"] != EPISODES)


if "SOAK_DISK" in os.environ:
    main()
with tempfile.TemporaryDirectory() as disk, tempfile.TemporaryDirectory() as state:
    settings = os.environ | {
        "SOAK_DISK": disk,
        "TMPDIR": disk,
        "XDG_STATE_HOME": state,
        "XDG_CACHE_HOME": state,
    }
    script = 'mount -t tmpfs -o size=512m soak "$SOAK_DISK" && exec "$@"'
    sys.exit(
        subprocess.run(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", sys.executable, *sys.argv],
            env=settings,
        ).returncode
    )
