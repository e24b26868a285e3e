"""PPO learns to build `gallery_plinth` from the numbers in its brief.

    python examples/rllib_ppo.py --seed 0 --output ppo-run

It trains on the dense reward of 48 variants, and is measured by the final score on variants whose numbers
none of those has. It writes the learning curve as curve.csv and curve.png, and the figures as result.json.
"""

import csv
import json
import time
from collections.abc import Callable
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
import typer

from bw_envs import load_task
from bw_gym import NumericTools
from bw_gym.integrations.ray_cluster import ray_cluster
from bw_gym.wrappers import DenseReward

FAMILY = "gallery_plinth"
OPTIONS = {"task": FAMILY, "renderer": None, "frame_size": 16}
TRAINING_VARIANTS = range(48)


def held_out_variants(number: int) -> list[int]:
    """Variants that differ from every training variant in what they ask for, not just in wording."""
    seen = [load_task(FAMILY, variant).numbers for variant in TRAINING_VARIANTS]
    return list(islice((each for each in count(1000) if load_task(FAMILY, each).numbers not in seen), number))


def build_ppo(seed: int, runners: int, envs: int, batch: int) -> Any:
    import torch
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.columns import Columns
    from ray.rllib.core.rl_module.apis import ValueFunctionAPI
    from ray.rllib.core.rl_module.rl_module import RLModuleSpec
    from ray.rllib.core.rl_module.torch import TorchRLModule

    from bw_gym.integrations.rllib import configure

    class LinearGaussian(TorchRLModule, ValueFunctionAPI):
        """A linear policy that starts from zero needs far fewer episodes here than a deep one."""

        def setup(self) -> None:
            inputs, outputs = self.observation_space.shape[0], self.action_space.shape[0]
            self.mean = torch.nn.Parameter(torch.zeros(inputs, outputs))
            self.log_std = torch.nn.Parameter(torch.zeros(inputs, outputs))
            self.value = torch.nn.Linear(inputs, 1)
            torch.nn.init.zeros_(self.value.weight)
            torch.nn.init.zeros_(self.value.bias)

        def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
            obs = batch[Columns.OBS]
            # The spread depends only on which step it is, which the entries that are exactly 1 tell.
            spread = ((obs == 1).float() @ self.log_std - 0.2).clamp(min=-1.6)
            return {Columns.ACTION_DIST_INPUTS: torch.cat([obs @ self.mean, spread], dim=-1)}

        def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
            return 0.1 * self.value(batch[Columns.OBS]).squeeze(-1)

    torch.set_num_threads(1)
    wrap = [partial(NumericTools, variants=TRAINING_VARIANTS), DenseReward]
    config = (
        configure(PPOConfig(), wrap=wrap, **OPTIONS)
        .environment(normalize_actions=False, clip_actions=True)
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=envs)
        .rl_module(rl_module_spec=RLModuleSpec(LinearGaussian))
        # The dense reward credits each call with its own effect, so later rewards would only add noise.
        .training(gamma=0.0, lr=0.015, clip_param=0.3, use_kl_loss=False)
        .training(train_batch_size_per_learner=batch, minibatch_size=batch, num_epochs=5)
        .reporting(metrics_num_episodes_for_smoothing=batch // 4)
        .debugging(seed=seed)
    )
    return config.build_algo()


def mean_score(env: gym.Env, variants: list[int], policy: Callable[[Any], Any]) -> float:
    """The mean final score, from 0 to 100."""
    scores = []
    for variant in variants:
        obs, info = env.reset(options={"variant": variant})
        while "grade" not in info:
            obs, _, _, _, info = env.step(policy(obs))
        scores.append(info["grade"]["score"])
    return float(np.mean(scores))


def without_noise(module: Any, obs: np.ndarray) -> np.ndarray:
    import torch

    outputs = module.forward_inference({"obs": torch.from_numpy(obs[None])})
    return outputs["action_dist_inputs"][0].chunk(2)[0].detach().numpy()


def save_curve(output: Path, curve: list[dict[str, float]], baselines: dict[str, float]) -> None:
    from matplotlib.figure import Figure

    with open(output / "curve.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, ["seconds", "episodes", "training", "held_out"])
        writer.writeheader()
        writer.writerows(curve)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, style, label in (("training", "-", "training, with noise"), ("held_out", "o-", "held out")):
        rows = [row for row in curve if name in row]
        axes.plot([row["episodes"] for row in rows], [row[name] for row in rows], style, label=label)
    for (name, score), style in zip(baselines.items(), (":", "--"), strict=True):
        axes.axhline(score, color="grey", linestyle=style, label=name)
    axes.set(title=f"PPO on {FAMILY}", xlabel="episodes", ylabel="final score", ylim=(0, 103))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(output / "curve.png")


def main(
    seed: int = 0,
    output: Annotated[Path, typer.Option(help="A folder that holds no earlier run.")] = Path("ppo-run"),
    address: Annotated[str | None, typer.Option(help="A Ray cluster; by default a private one.")] = None,
    runners: Annotated[int, typer.Option(min=0, help="Remote EnvRunners; 0 samples in this process.")] = 2,
    envs: Annotated[int, typer.Option(min=1, help="Envs on each runner.")] = 2,
    batch: Annotated[int, typer.Option(min=8, help="Steps in an iteration; an episode has four.")] = 128,
    stop_at: Annotated[float, typer.Option(help="Stop at this mean score of training episodes.")] = 78,
    minutes: Annotated[float, typer.Option(help="Stop after the iteration that passes this time.")] = 18,
    held_out: Annotated[int, typer.Option(min=1, help="Variants to measure on.")] = 32,
) -> None:
    """Train, measure, and save the learning curve."""
    if (output / "curve.csv").exists():
        raise typer.BadParameter(f"{output} holds an earlier run. Name another folder.")
    output.mkdir(parents=True, exist_ok=True)
    began, variants = time.monotonic(), held_out_variants(held_out)
    curve: list[dict[str, float]] = []
    with ray_cluster(address), NumericTools(gym.make("BlenderWorld-v0", **OPTIONS)) as env:
        env.action_space.seed(seed)
        core = env.unwrapped
        baselines = {
            "random": mean_score(env, variants, lambda _: env.action_space.sample()),
            "solution": mean_score(core, variants, lambda _: core.task.solution[core.episode.steps]),
        }
        ppo = build_ppo(seed, runners, envs, batch)
        for iteration in count(1):
            metrics = ppo.train()["env_runners"]
            score, seconds = metrics["blender_world"]["score"], time.monotonic() - began
            row = {"seconds": seconds, "episodes": metrics["num_episodes_lifetime"], "training": score}
            done = score >= stop_at or seconds >= 60 * minutes
            if done or iteration % 10 == 0:
                row["held_out"] = mean_score(env, variants, partial(without_noise, ppo.get_module()))
            curve.append({name: round(float(value), 1) for name, value in row.items()})
            print("  ".join(f"{name} {value:g}" for name, value in curve[-1].items()), flush=True)
            if "held_out" in row:
                save_curve(output, curve, baselines)
            if done:
                break
        ppo.save_to_path(output.resolve() / "checkpoint")
        ppo.stop()
    closed = (row["held_out"] - baselines["random"]) / (baselines["solution"] - baselines["random"])
    result = {"version": 1, "seed": seed, **curve[-1], **baselines, "gap_closed": round(closed, 3)}
    (output / "result.json").write_text(json.dumps(result, indent=2))
    print(json.dumps(result))


if __name__ == "__main__":
    typer.run(main)
