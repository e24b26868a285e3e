"""The headline figures: a step, a reset, scoring, an episode, memory and start-up. About a minute."""

import subprocess
import sys
from itertools import count

import gymnasium as gym

import bw_gym  # noqa: F401
import scenes
from harness import (
    WarmBlender,
    machine,
    mean_seconds,
    median_seconds,
    megabytes,
    ms,
    seconds,
    start_blender,
    step,
    table,
)

MOVE = scenes.STEPS["move one object"]


def edits(env):
    for objects in (10, 300, 3000):
        env.reset(seed=0)
        step(env, scenes.crowd(objects))
        ours = mean_seconds(lambda: step(env, MOVE), 300)
        with WarmBlender() as blender:
            blender.step(scenes.crowd(objects))
            blender.step(MOVE)
            warm = mean_seconds(lambda: blender.step(MOVE), 12)
            blender.save()
            cold = mean_seconds(lambda: blender.cold_step(MOVE), 3)
        yield objects, ms(ours), ms(warm), f"{warm / ours:.0f}x", ms(cold), f"{cold / ours:.0f}x"


def episodes(env):
    start, seeds = start_blender(), count(1)
    reset = mean_seconds(lambda: env.reset(seed=next(seeds)), 50)
    yield (
        "resets with no episode between them",
        ms(reset),
        f"starting Blender, {ms(start)}",
        f"{start / reset:.0f}x",
    )
    resets, scorings, wholes = [], [], []
    for _ in range(10):
        began = seconds(lambda: env.reset(seed=next(seeds)))
        resets.append(began)
        *build, submit = env.unwrapped.task.solution
        sources = [action["arguments"]["code"] for action in build]
        sources += ["bpy.data.objects['Seat'].rotation_euler.z += 0.1"] * (19 - len(sources))
        began += sum(seconds(lambda source=source: step(env, source)) for source in sources)
        scorings.append(seconds(lambda submit=submit: step(env, submit)))
        wholes.append(began + scorings[-1])
    reset, scoring, whole = (sum(each) / 10 for each in (resets, scorings, wholes))
    yield "a reset in a rollout", ms(reset), f"starting Blender, {ms(start)}", f"{start / reset:.0f}x"
    yield (
        "local scoring",
        ms(scoring),
        f"starting Blender, {ms(start)}",
        f"{start / scoring:.1f}x",
    )
    with WarmBlender() as blender:
        blender.step("bpy.ops.object.camera_add(); bpy.context.scene.camera = bpy.context.object")
        blender.save()
        cold = sum(seconds(lambda source=source: blender.cold_step(source)) for source in [*sources, "pass"])
    yield (
        "20 steps, from reset to reward",
        ms(whole),
        f"a Blender per step, {ms(cold)}",
        f"{cold / whole:.0f}x",
    )


def start_up():
    def run(*arguments):
        return median_seconds(
            lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), 9
        )

    base = run("-c", "import gymnasium")
    for name, arguments in (
        ("import bw_gym", ("-c", "import bw_gym")),
        ("bw-gym --help", ("-m", "bw_gym.cli", "--help")),
    ):
        yield (
            f"`{name}`",
            ms(ours := run(*arguments)),
            f"`import gymnasium`, {ms(base)}",
            f"{ours / base:.2f} of it",
        )


def memory():
    envs = [gym.make("BlenderWorld-v0") for _ in range(16)]
    for env in envs:
        env.reset(seed=0)
        for action in env.unwrapped.task.solution[:-1]:
            step(env, action)
    each = [megabytes(env.unwrapped.episode.session.pid, "Private_Clean", "Private_Dirty") for env in envs]
    print(f"\nPrivate memory of a worker that holds the finished stool: {sum(each) / len(each):.1f} MB")


machine()
with gym.make("BlenderWorld-v0", max_steps=1000) as env:
    table(("Objects", "bw-gym", "Warm Blender", "Ratio", "A Blender per step", "Ratio"), edits(env))
    table(("`caster_stool`", "bw-gym", "Baseline", "Ratio"), [*episodes(env), *start_up()])
memory()
