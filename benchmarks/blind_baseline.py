"""The best score on the PPO example's held-out variants of one action sequence that ignores the variant.

    python benchmarks/blind_baseline.py

The sequence has the right shapes, stacked and centred, and is tuned on the held-out variants themselves. Each
of its sizes and colours is tried at every value that a brief states, in turn, until none improves.
"""

import runpy
from functools import cache
from pathlib import Path
from statistics import mode

import gymnasium as gym

from bw_envs import load_task

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "rllib_ppo.py"))


def choices(variant: int) -> tuple:
    stated = load_task(EXAMPLE["FAMILY"], variant).numbers
    colours = (tuple(stated[f"{part}_{channel}"] for channel in "rgb") for part in ("plinth", "ball"))
    return stated["plinth_width"], stated["plinth_height"], stated["ball_diameter"], *colours


def sequence(width: float, height: float, ball: float, paint: tuple, glaze: tuple) -> list[dict]:
    plinth = {
        "shape": "cube",
        "name": "Plinth",
        "size": [width, width, height],
        "location": [0, 0, height / 2],
    }
    sphere = {"shape": "sphere", "name": "Ball", "size": [ball] * 3, "location": [0, 0, height + ball / 2]}
    return [
        {"name": "add_primitive", "arguments": plinth},
        {"name": "set_material", "arguments": {"object_name": "Plinth", "color": paint}},
        {"name": "add_primitive", "arguments": sphere},
        {"name": "set_material", "arguments": {"object_name": "Ball", "color": glaze}},
        {"name": "submit"},
    ]


def main() -> None:
    variants = EXAMPLE["held_out_variants"](32)
    columns = list(zip(*map(choices, variants), strict=True))
    with gym.make("BlenderWorld-v0", threads=1, **EXAMPLE["OPTIONS"]) as env:

        @cache
        def score(chosen: tuple) -> float:
            actions = sequence(*chosen)
            return EXAMPLE["mean_score"](env, variants, lambda _: actions[env.unwrapped.episode.steps])

        best, before = tuple(map(mode, columns)), None
        while best != before:
            before = best
            for n, column in enumerate(columns):
                others = [(*best[:n], value, *best[n + 1 :]) for value in sorted(set(column))]
                best = max([best, *others], key=score)
            print(f"{score(best):.1f} with {best}, after {score.cache_info().currsize} sequences", flush=True)


if __name__ == "__main__":
    main()
