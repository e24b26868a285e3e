"""Many envs: the vector env's speed, the memory of live envs, and the cost of sampling through RLlib.

    python benchmarks/scale.py [vector] [memory] [rllib]

Each speed is a ratio to a baseline in the same run, from the medians of alternating rounds.
"""

import os
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median

import gymnasium as gym

from bw_gym import NumericTools
from bw_gym.integrations.ray_cluster import ray_cluster
from harness import megabytes

ROUNDS = 5
CORES = len(os.sched_getaffinity(0))
# As a model writes it: operators, one object at a time.
BUILD = """
bpy.ops.object.select_all(action="SELECT")
bpy.ops.object.delete()
for n in range(40):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.4, location=(n % 8, n // 8, 0))
"""


def rates(contenders: dict[str, Callable[[], int]]) -> list[float]:
    """Each contender's steps a second. A contender takes some steps and returns how many."""
    measured: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(ROUNDS + 1):
        for name, run in contenders.items():
            began = time.perf_counter()
            measured[name].append(run() / (time.perf_counter() - began))
    for name, (_warm_up, *values) in measured.items():
        print(f"  {name:34}{median(values):8.1f} steps/s  ({min(values):.1f} to {max(values):.1f})")
    return [median(values[1:]) for values in measured.values()]


def vector() -> None:
    print(f"{2 * CORES} envs on {CORES} cores, each step rebuilding 40 spheres")
    action = {"name": "execute_blender_code", "arguments": {"code": BUILD}}

    def stepping(envs: gym.vector.VectorEnv) -> Callable[[], int]:
        def run() -> int:
            envs.reset(seed=0)
            for _ in range(2):
                assert not any(envs.step([action] * envs.num_envs)[4]["error"])
            return 2 * envs.num_envs

        return run

    with (
        closing(gym.make_vec("BlenderWorld-v0", 2 * CORES, vectorization_mode="sync")) as plain,
        closing(gym.make_vec("BlenderWorld-v0", 2 * CORES)) as native,
    ):
        baseline, ours = rates({"SyncVectorEnv": stepping(plain), "native": stepping(native)})
    print(f"  native / SyncVectorEnv: {ours / baseline:.2f}x (target 1.6x on 2 cores)")


def proportional_megabytes(pid: int) -> float:
    """The memory of a process and its descendants, with each shared page split among its users."""
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}").glob("task/*/children")).split()
    alive = [child for child in children if Path(f"/proc/{child}/cmdline").read_bytes()]
    return megabytes(pid, "Pss") + sum(proportional_megabytes(int(child)) for child in alive)


def memory(count: int = 256, steps: int = 10) -> None:
    print(f"{count} live envs with 256 px frames, each adding {steps} primitives")
    with closing(gym.make_vec("BlenderWorld-v0", count)) as envs:
        envs.action_space.seed(0)
        envs.reset(seed=0)
        used = []
        for _ in range(steps):
            assert not any(envs.step(envs.action_space.sample())[4]["error"])
            used.append(proportional_megabytes(os.getpid()))
    print(f"  caller, zygote and workers: at most {max(used) / 1000:.2f} GB (target 4 GB)")


def rllib(envs_per_runner: int = 4, steps: int = 128) -> None:
    print(f"{envs_per_runner} envs of gallery_plinth under NumericTools, sampled by PPO's default network")
    options = {"task": "gallery_plinth", "renderer": None, "frame_size": 16, "wrap": [NumericTools]}
    with ray_cluster(), closing(gym.make_vec("BlenderWorld-v0", envs_per_runner, **options)) as envs:
        import numpy as np
        from ray.rllib.algorithms.ppo import PPOConfig
        from ray.rllib.env.env_runner_group import EnvRunnerGroup

        from bw_gym.integrations.rllib import configure

        config = configure(PPOConfig(), **options).environment(normalize_actions=False, clip_actions=True)
        config.env_runners(num_env_runners=1, num_envs_per_env_runner=envs_per_runner)
        runners, chance = EnvRunnerGroup(config=config, local_env_runner=False), np.random.default_rng(0)
        envs.reset(seed=0)

        def raw() -> int:
            ended = 0
            while ended < steps:  # The actions are spread like those of an untrained network.
                ended += 4 * envs.step(chance.normal(size=envs.action_space.shape))[2].sum()
            return ended

        def sampled() -> int:
            (episodes,) = runners.foreach_env_runner(lambda runner: runner.sample(num_timesteps=steps))
            return sum(map(len, episodes))

        baseline, ours = rates({"vector env alone": raw, "remote EnvRunner": sampled})
        runners.stop()
    print(f"  RLlib / raw: {ours / baseline:.0%} (target 70%)")


if __name__ == "__main__":
    parts = {"memory": memory, "vector": vector, "rllib": rllib}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"Unknown parts {sorted(unknown)}; there are {', '.join(parts)}.")
    for part in sys.argv[1:] or parts:
        parts[part]()
