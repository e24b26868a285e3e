"""Per family: a first reset, a cached one, and local scoring of the solution. About a minute."""

import os
import statistics
import tempfile

import gymnasium as gym

import bw_gym
from harness import machine, median_seconds, ms, seconds, start_blender, step, table

scorings = []


def row(name, seed=1):
    with gym.make("BlenderWorld-v0", task=name) as env:
        first = seconds(lambda: env.reset(seed=seed))
        cached = median_seconds(lambda: env.reset(seed=seed), 5)
        *build, submit = env.unwrapped.task.solution
        times = []
        for _ in range(2):
            env.reset(seed=seed)
            for action in build:
                step(env, action)
            times.append(seconds(lambda: step(env, submit)))
    scorings.append(times[0])
    return f"`{name}`", ms(first), ms(cached), *map(ms, times)


machine()
with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"]:
    row("caster_stool", 0)  # Starts Blender and loads the kernels, which each process does once.
    scorings.clear()
    table(
        ("Family", "First reset", "Cached reset", "First scoring", "Later scoring"),
        map(row, bw_gym.list_tasks()),
    )
median, start = statistics.median(scorings), start_blender()
print(f"\nMedian first scoring: {ms(median)}. Starting Blender: {ms(start)}, {start / median:.1f}x as long.")
