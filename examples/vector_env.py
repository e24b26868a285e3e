"""Many envs in step, then many envs each at its own pace.

python examples/vector_env.py
"""

import asyncio

import gymnasium as gym

import bw_gym


def in_step() -> None:
    """Two groups of two rollouts. Those of a group share their problem."""
    with gym.make_vec("BlenderWorld-v0", num_envs=4, task="gallery_plinth", max_steps=3) as envs:
        envs.action_space.seed(0)
        _, info = envs.reset(options={"variant": [7, 7, 8, 8]})
        print("variants", info["variant"])
        for _ in range(3):
            obs, rewards, terminated, _, info = envs.step(envs.action_space.sample())
        print("frames", obs["frame"].shape, "rewards", rewards, "terminated", terminated)


async def play(env: bw_gym.AsyncEnv, variant: int) -> None:
    await env.reset(seed=variant)
    for action in env.unwrapped.task.solution:  # A policy of yours would be awaited here.
        _, reward, _, _, _ = await env.step(action)
    print(f"variant {variant}: reward {reward:.2f}")


async def at_their_own_pace() -> None:
    async with bw_gym.AsyncEnvs(4, task="gallery_plinth") as envs:
        await asyncio.gather(*(play(env, variant) for variant, env in enumerate(envs)))


if __name__ == "__main__":
    in_step()
    asyncio.run(at_their_own_pace())
