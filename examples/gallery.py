"""Plays each family's solution and renders it: `python examples/gallery.py OUTPUT [FAMILY ...]`."""

import sys
from pathlib import Path

import gymnasium as gym
from PIL import Image

import bw_gym

output = Path(sys.argv[1])
output.mkdir(parents=True, exist_ok=True)
for name in sys.argv[2:] or bw_gym.list_tasks():
    with gym.make("BlenderWorld-v0", task=name) as env:
        env.reset(seed=2)
        for action in env.unwrapped.task.solution[:-1]:
            env.step(action)
        *_, info = env.step({"name": "render", "arguments": {"size": 360, "samples": 8}})
    Image.fromarray(info["images"][0]).save(output / f"{name}.jpg", quality=88)
    print(output / f"{name}.jpg")
