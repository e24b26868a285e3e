"""A seeded family of one's own, which the local judge scores: `python examples/own_family.py`."""

import gymnasium as gym

import bw_gym
from bw_envs.checks.finish import made_of
from bw_envs.checks.form import count, size, top_at
from bw_envs.checks.placement import on_ground, touches
from bw_envs.draft import MAJOR, SECONDARY, from_draft, mm
from bw_envs.looks import WOODS
from bw_envs.plan import Step, around, cylinder, shifted


def side_table(d):
    legs, height, wood = d.random.choice([3, 4]), d.millimetres(400, 600), d.random.choice(WOODS)
    d.chinese = False
    build = d.say(f"Our café needs a round wooden side table, 500 mm across, standing on {legs} legs.")
    tall = d.say(f"Its top is {mm(height)} above the floor. Please light it.")

    d.plan = [
        *(cylinder("Leg", 0.035, height - 0.03, (x, y, 0), wood) for x, y in around(legs, 0.19)),
        cylinder("Top", 0.5, 0.03, (0, 0, height - 0.03), wood),
        Step("studio"),
    ]
    d.require("legs", MAJOR, build, count("Leg", legs) & touches("Leg", "Top"))
    d.require("stands", MAJOR, build, on_ground("Leg"))
    d.require("diameter", MAJOR, build, size("Top", "in diameter", 0.5))
    d.require("height", MAJOR, tall, top_at("Top", height))
    d.require("wood", SECONDARY, build, made_of("Top", wood) & made_of("Leg", wood))
    d.flaw("floating", "stands", shifted(d.plan, (0, 0, 0.1)))


bw_gym.register_family("side_table", from_draft("side_table", side_table))

with gym.make("BlenderWorld-v0", task="side_table") as env:
    task = env.unwrapped.task
    for name, actions in {"solution": task.solution, **task.alternatives, **task.flawed}.items():
        env.reset(seed=0)
        print(name, [env.step(action)[1] for action in actions][-1])
