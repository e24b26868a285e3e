"""Parallel rollouts of a text policy on RLlib's EnvRunners.

    python examples/rllib_rollouts.py --episodes 8
    python examples/rllib_rollouts.py --model MODEL --base-url http://localhost:8000/v1

Without a model it plays a policy that reads the sizes in a `gallery_plinth` brief, in English or Chinese.
"""

import json
import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import gymnasium as gym
import typer

from bw_gym import Agent, Model
from bw_gym.integrations.ray_cluster import ray_cluster


def reader(_env: gym.Env) -> Callable[[Any, Any], Any]:
    """Makes one episode's policy. It builds the shapes and forgets the colours."""

    def act(obs: dict[str, Any], _info: dict[str, Any]) -> dict[str, Any]:
        width, height, ball = (int(size) / 1000 for size in re.findall(r"(\d+) mm", obs["brief"]))
        parts = [
            {
                "shape": "cube",
                "name": "Plinth 展台",
                "size": [width, width, height],
                "location": [0, 0, height / 2],
            },
            {"shape": "sphere", "name": "Ball 球", "size": [ball] * 3, "location": [0, 0, height + ball / 2]},
        ]
        built = len(json.loads(obs["scene"])["objects"])
        return {"name": "add_primitive", "arguments": parts[built]} if built < 2 else {"name": "submit"}

    return act


def main(
    model: Annotated[str | None, typer.Option(help="A model at an OpenAI-compatible endpoint.")] = None,
    base_url: str | None = None,
    task: Annotated[str, typer.Option(help="Another family needs a model.")] = "gallery_plinth",
    episodes: Annotated[int, typer.Option(min=1)] = 8,
    runners: Annotated[int, typer.Option(min=1)] = 2,
    envs: Annotated[int, typer.Option(min=1, help="Envs on each runner.")] = 1,
    seed: int = 0,
    address: Annotated[str | None, typer.Option(help="A Ray cluster; by default a private one.")] = None,
) -> None:
    """Roll out, and print each episode and the mean of the score's parts."""
    if not model and task != "gallery_plinth":
        raise typer.BadParameter("Without --model, only gallery_plinth can be played.")
    with ray_cluster(address):
        from bw_gym.integrations.rllib_text import Rollouts, text_config

        config = text_config(partial(Agent, Model(model, base_url)) if model else reader, task=task)
        config.env_runners(num_env_runners=runners, num_envs_per_env_runner=envs).debugging(seed=seed)
        with Rollouts(config) as rollouts:
            for episode in rollouts.sample(episodes):
                brief, variant = episode.get_observations(0)["brief"], episode.get_infos(0)["variant"]
                print(f"variant {variant:<10}  return {episode.get_return():.3f}  {brief[:24]!r}", flush=True)
            metrics = rollouts.metrics()["blender_world"]
    print(json.dumps({name: round(float(value), 1) for name, value in metrics.items()}))


if __name__ == "__main__":
    typer.run(main)
