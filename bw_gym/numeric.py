"""Fixed-size numbers in and out, for small policies on families that a stack of primitives solves."""

import json
from collections.abc import Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np

from blender_server.geometry.model import to_linear
from bw_envs import Action, load_task
from bw_gym.env import BlenderWorldEnv

SHAPES = ("cube", "cylinder", "sphere")
GRID = 0.1
BOUND = 2.0

_SIZES = (0.1, 1.3)
_GAPS = (-0.2, 0.2)
_SAMPLED_VARIANTS = 32


class NumericTools(gym.Wrapper):
    """Builds a stack of named parts at the origin. Each step is one call of a typed tool.

    The order is fixed: for each part `add_primitive`, then `set_material`. The last step also submits.

    ## Action space
    Four numbers from -2 to 2. For `add_primitive`: the shape (cube, cylinder or sphere), its width and its
    height (0.1 to 1.3 m; a sphere has only a width), and its gap above the top of the scene (-0.2 to 0.2 m).
    Lengths snap to 0.1 m. For `set_material`: red, green and blue in sRGB; the fourth is not used.

    ## Observation space
    A block for each step, which is zero except at that step. It holds a 1 and the numbers that the brief
    states about the step's part (`task.numbers`, standardised over the family). Then each part's width and
    height as they are in the scene. Nothing comes from the hidden target.

    Args:
        env: An env of one family.
        parts: The parts' names, from the bottom up. A number belongs to the part with which its name begins.
        variants: The variants that a reset draws from, unless its options name one. By default, all.
    """

    def __init__(
        self, env: gym.Env, parts: Sequence[str] = ("Plinth", "Ball"), variants: Sequence[int] | None = None
    ) -> None:
        super().__init__(env)
        self._core = cast(BlenderWorldEnv, env.unwrapped)
        self._parts = tuple(parts)
        self._variants = variants
        self._family = self._core.task.name
        stated = self._core.task.numbers
        self._names = [[name for name in stated if name.startswith(f"{part.lower()}_")] for part in parts]
        if not parts or not all(self._names):
            raise ValueError(
                f"The brief of {self._family} must state numbers for each of {parts}, as gallery_plinth's does."
            )
        # Held, so that the next wrapper in this process finds them made.
        self._sample = [load_task(self._family, variant) for variant in range(_SAMPLED_VARIANTS)]
        columns = {name: [task.numbers[name] for task in self._sample] for name in stated}
        self._scales = {name: (np.mean(values), np.std(values) or 1.0) for name, values in columns.items()}
        self._step = 0
        self._objects: dict[str, dict[str, Any]] = {}
        self.action_space = gym.spaces.Box(-BOUND, BOUND, (4,), np.float32)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, self._encode().shape, np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Starts an episode."""
        options = dict(options or {})
        if self._variants is not None and all(options.get(name) is None for name in ("variant", "snapshot")):
            chance = self.np_random if seed is None else np.random.default_rng(seed)
            options["variant"] = self._variants[int(chance.integers(len(self._variants)))]
        observation, info = self.env.reset(seed=seed, options=options)
        if self._core.task.name != self._family:
            raise ValueError(f"NumericTools was made for {self._family}, not for {self._core.task.name}.")
        self._step = self._core.episode.steps
        return self._see(observation), info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Makes the tool call that the numbers stand for."""
        observation, reward, terminated, truncated, info = self.env.step(self.tool_call(action))
        total = float(reward)
        self._step += 1
        if self._step == 2 * len(self._parts) and not (terminated or truncated):
            observation, reward, terminated, truncated, info = self.env.step({"name": "submit"})
            total += float(reward)
        return self._see(observation), total, terminated, truncated, info

    def tool_call(self, action: Any) -> Action:
        """The call that an action stands for at this step."""
        if np.shape(action) != (4,) or not np.isfinite(action).all():
            raise ValueError(f"An action is four finite numbers, not {action!r}.")
        if self._step >= 2 * len(self._parts):
            raise gym.error.ResetNeeded("The episode has ended. Call reset().")
        shares = np.clip((np.asarray(action, float) + BOUND) / (2 * BOUND), 0, 1)
        part = self._parts[self._step // 2]
        if self._step % 2:
            color = to_linear(shares[:3]).clip(0, 1).tolist()
            return {"name": "set_material", "arguments": {"object_name": part, "color": color}}
        shape = SHAPES[min(int(shares[0] * len(SHAPES)), len(SHAPES) - 1)]
        width = _length(shares[1], _SIZES)
        height = width if shape == "sphere" else _length(shares[2], _SIZES)
        tops = [item["location"][2] + item["dimensions"][2] / 2 for item in self._objects.values()]
        location = [0, 0, max(tops, default=0) + _length(shares[3], _GAPS) + height / 2]
        arguments = {"shape": shape, "name": part, "location": location, "size": [width, width, height]}
        return {"name": "add_primitive", "arguments": arguments}

    def _see(self, observation: dict[str, Any]) -> np.ndarray:
        self._objects = {item["name"]: item for item in json.loads(observation["scene"])["objects"]}
        return self._encode()

    def _encode(self) -> np.ndarray:
        stated = self._core.task.numbers
        values: list[Any] = []
        for step in range(2 * len(self._parts)):
            names = self._names[step // 2]
            block = [1.0, *((stated[name] - self._scales[name][0]) / self._scales[name][1] for name in names)]
            values += block if step == self._step else [0.0] * len(block)
        for part in self._parts:
            values += self._objects[part]["dimensions"][1:] if part in self._objects else [0.0, 0.0]
        return np.array(values, np.float32)


def _length(share: float, span: tuple[float, float]) -> float:
    return round(round((span[0] + share * (span[1] - span[0])) / GRID) * GRID, 6)
