"""What ten times the objects, triangles, steps or envs costs in time and in the workers' memory."""

import gymnasium as gym
import numpy as np

import bw_gym  # noqa: F401
import scenes
from harness import machine, megabytes, ms, seconds, step, table

KEYED = "\nfor item in S.objects[:][::10]: item.keyframe_insert('scale')"
MOVE = scenes.STEPS["move one object"]


def episode(scene, steps=20, count=1):
    """Seconds from reset to reward, less those of the step that builds the scene, and private MB."""
    envs = [gym.make("BlenderWorld-v0", max_steps=steps + 9) for _ in range(count)]
    total = sum(seconds(lambda e=env: e.reset(seed=0)) for env in envs)
    for env in envs:
        step(env, scene)
    total += sum(seconds(lambda e=env: step(e, MOVE)) for _ in range(steps) for env in envs)
    memory = sum(
        megabytes(env.unwrapped.episode.session.pid, "Private_Clean", "Private_Dirty") for env in envs
    )
    total += sum(seconds(lambda e=env: step(e, {"name": "submit"})) for env in envs)
    for env in envs:
        env.close()
    return total, memory


def row(name, *sizes):
    """Medians of nine runs of each size, taken in turns."""
    small, large = np.median([[episode(*size) for size in sizes] for _ in range(9)], axis=0)
    cells = [f"{ms(time)}, {memory:.0f} MB" for time, memory in (small, large)]
    return name, *cells, f"{large[0] / small[0]:.1f}x", f"{large[1] / small[1]:.1f}x"


machine()
episode(scenes.crowd(10))
table(
    ("From, to", "Small", "Large", "Time", "Memory"),
    [
        row("600 to 6,000 objects", [scenes.crowd(600, 8)], [scenes.crowd(6000, 8)]),
        row("The same, with keyframes", [scenes.crowd(600, 8) + KEYED], [scenes.crowd(6000, 8) + KEYED]),
        row("240,000 to 2.4 million triangles", [scenes.grid(347)], [scenes.grid(1096)]),
        row("500 to 5,000 steps", [scenes.crowd(300), 500], [scenes.crowd(300), 5000]),
        row("4 to 40 envs", [scenes.crowd(10), 20, 4], [scenes.crowd(10), 20, 40]),
    ],
)
