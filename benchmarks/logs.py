"""What logging adds to a step, and how `analyze` and `report` grow with a log. About three minutes."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym

import bw_gym  # noqa: F401
import scenes
from harness import machine, mean_seconds, step, table


def overhead(folder):
    envs = [gym.make("BlenderWorld-v0", max_steps=9999, log_dir=log) for log in (None, folder / "steps")]
    for env in envs:
        env.reset(seed=0)
        step(env, scenes.crowd(300))
    rounds = [
        [mean_seconds(lambda e=env: step(e, scenes.STEPS["move one object"]), 50) for env in envs]
        for _ in range(10)
    ]
    plain, logged = map(statistics.mean, zip(*rounds, strict=True))
    print(
        f"\nA step, 300 objects: {plain * 1000:.2f} ms, logged {logged * 1000:.2f} ms: {logged / plain - 1:.0%} more"
    )


def command(*arguments):
    """Its seconds, and the peak memory of its own process in MB."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "bw_gym.cli", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6


def growth(folder):
    """The logs are copies of ten episodes, of which three have a defect to trace."""
    with gym.make("BlenderWorld-v0", task="gallery_plinth", log_dir=folder / "ten") as env:
        for seed in range(10):
            env.reset(seed=seed)
            task = env.unwrapped.task
            for action in task.flawed["hovering_ball"] if seed < 3 else task.solution:
                step(env, action)
    figures = {}
    for count in (100, 1000):
        log = folder / str(count)
        for copy in range(count // 10):
            for episode in (folder / "ten").iterdir():
                shutil.copytree(episode, log / f"{episode.name}-{copy}", copy_function=os.link)
        figures[count] = command("analyze", log), command("report", log, "--output", folder / f"site{count}")
    for name, small, large in zip(("`analyze`", "`report`, after it"), *figures.values(), strict=True):
        cells = [f"{each[0]:.1f} s, {each[1]:.0f} MB" for each in (small, large)]
        yield name, *cells, f"{large[0] / small[0]:.1f}x the time, {large[1] / small[1]:.2f}x the memory"


machine()
with tempfile.TemporaryDirectory() as name:
    overhead(Path(name))
    table(("Command", "100 episodes", "1,000 episodes", "Growth"), growth(Path(name)))
