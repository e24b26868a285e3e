"""Each kind of step on each scene against a warm Blender, and then each tool. `steps.py WORD` picks scenes."""

import statistics
import sys

import gymnasium as gym

import bw_gym  # noqa: F401
import scenes
from harness import WarmBlender, machine, ms, seconds, step, table

REPEATS = 3
# The clock is read without naming `time`, which would have the session save after each step.
TIMED = "_clock = __builtins__['__import__']('time').perf_counter; _began = _clock()\n{}\nprint(_clock() - _began)"
TOOLS = {
    "get_scene_info": {},
    "get_object_info": {"object_name": "Subject"},
    "get_viewport_screenshot": {},
    "measure": {"object_names": ["Subject"]},
    "set_transform": {"object_name": "Subject", "location": [0, 0, 1]},
    "set_material": {"object_name": "Subject", "color": [1, 0, 0]},
    "add_primitive": {"shape": "cube", "name": "Extra"},
    "delete_object": {"object_name": "Extra"},
    "render": {"size": 256, "samples": 1},
    "submit": {},
}
whole_ratios, net_ratios, tool_rows = [], [], []


def typical(take):
    """The median of a step's seconds, with and without those of its own code."""
    runs = []
    for _ in range(REPEATS):
        own = []
        runs.append((total := seconds(lambda own=own: own.append(take())), total - own[0]))
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def row(env, name, scene):
    env.reset(seed=0)
    step(env, scene)
    ours = [
        typical(lambda s=source: float(step(env, TIMED.format(s))[0]["result"].split()[-1]))
        for source in scenes.STEPS.values()
    ]
    snapshot = seconds(env.unwrapped.snapshot)
    tools = [
        seconds(lambda t=tool, a=given: step(env, {"name": t, "arguments": a}))
        for tool, given in TOOLS.items()
    ]
    tool_rows.append((name, *map(ms, (*tools, snapshot))))
    with WarmBlender() as blender:
        blender.step(scene)
        theirs = [typical(lambda s=source: blender.step(s)) for source in scenes.STEPS.values()]
    whole_ratios.extend(b[0] / a[0] for a, b in zip(ours, theirs, strict=True))
    net_ratios.extend(b[1] / a[1] for a, b in zip(ours, theirs, strict=True))
    return name, *(f"{b[1] / a[1]:.1f}x ({ms(a[1])})" for a, b in zip(ours, theirs, strict=True))


machine()
chosen = {name: scene for name, scene in scenes.SCENES.items() if all(word in name for word in sys.argv[1:])}
with gym.make("BlenderWorld-v0", max_steps=1000) as env:
    table(("Scene", *scenes.STEPS), (row(env, *each) for each in chosen.items()))
print(f"\nGeometric mean, without the code's own time: {statistics.geometric_mean(net_ratios):.1f}x")
print(f"The least ratio of whole steps, the code's own time included: {min(whole_ratios):.1f}x")
table(("Scene", *(f"`{tool}`" for tool in (*TOOLS, "snapshot()"))), tool_rows)
