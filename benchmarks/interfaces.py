"""The one-object edit with 300 objects through each option and interface, and each command. About a minute."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
from mcp import ClientSession, StdioServerParameters, stdio_client

import bw_gym
import scenes
from bw_gym.wrappers import DenseReward
from harness import WarmBlender, code, machine, mean_seconds, ms, seconds, step, table

SCENE, MOVE = scenes.crowd(300), scenes.STEPS["move one object"]
LIKE_OURS = """
cycles = bpy.context.scene.cycles
cycles.samples, cycles.use_denoising, cycles.denoising_prefilter, cycles.denoising_quality = 4, True, "NONE", "FAST"
"""
CLI = [sys.executable, "-m", "bw_gym.cli"]


def single(repeats=100, wrap=lambda env: env, **options):
    with wrap(gym.make("BlenderWorld-v0", max_steps=999, **options)) as env:
        env.reset(seed=0)
        step(env, SCENE)
        return mean_seconds(lambda: step(env, MOVE), repeats)


def vector():
    with gym.make_vec("BlenderWorld-v0", 4, max_steps=999) as envs:
        envs.reset(seed=0)
        envs.step([code(SCENE)] * 4)
        return mean_seconds(lambda: envs.step([code(MOVE)] * 4), 100) / 4


async def awaited(take):
    await take(SCENE)
    began = time.perf_counter()
    for _ in range(100):
        await take(MOVE)
    return (time.perf_counter() - began) / 100


async def with_asyncio():
    async with bw_gym.AsyncEnvs(1, max_steps=999) as (env,):
        await env.reset(seed=0)
        return await awaited(lambda source: env.step(code(source)))


async def with_mcp(folder):
    arguments = [
        *CLI[1:],
        "mcp",
        "--task",
        "caster_stool",
        "--max-steps",
        "999",
        "--output",
        str(folder / "mcp"),
    ]
    server = StdioServerParameters(command=CLI[0], args=arguments, env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        return await awaited(lambda source: session.call_tool("execute_blender_code", {"code": source}))


def commands(folder):
    log = "bw-demo/caster_stool-1/log"
    for line in (
        "demo",
        "doctor",
        "tasks list",
        "tasks show caster_stool",
        f"replay {log}",
        f"export {log} --output rows.jsonl",
        f"analyze {log}",
        f"report {log} --output site",
        f"rescore {log} --judge local",
        f"compare {log} --judge reward --judge local",
        "pairs known --built-in --task caster_stool --output pairs.jsonl",
        "pack bw-demo/caster_stool-1 --task-id bw_0001 --output zips",
    ):
        took = seconds(
            lambda line=line: subprocess.run(
                [*CLI, *line.split()], cwd=folder, check=True, capture_output=True
            )
        )
        yield f"`{' '.join(line.split()[: 2 if line.startswith('tasks') else 1])}`", f"{took:.1f} s"


machine()
with tempfile.TemporaryDirectory() as name:
    with WarmBlender() as blender:
        blender.step(SCENE)
        warm = mean_seconds(lambda: blender.step(MOVE), 20)
    with WarmBlender() as blender:
        blender.step(SCENE + LIKE_OURS)
        traced = mean_seconds(lambda: blender.step(MOVE), 10)
    times = {
        "Default options": single(),
        "`renderer=None`": single(renderer=None),
        "`frame_size=1024`": single(frame_size=1024),
        '`renderer="cycles"` (4 samples, denoised)': single(10, renderer="cycles"),
        "`DenseReward`": single(10, DenseReward),
        "The vector env, for each of 4 envs": vector(),
        "`AsyncEnv`": asyncio.run(with_asyncio()),
        "MCP": asyncio.run(with_mcp(Path(name))),
    }
    table(
        ("Through", "A step", f"Against a warm Blender ({ms(warm)})"),
        [(how, ms(took), f"{warm / took:.1f}x") for how, took in times.items()],
    )
    print(f"\nA warm Blender at 4 samples, denoised: {ms(traced)}")
    table(("Command, on one episode", "Whole process"), commands(Path(name)))
