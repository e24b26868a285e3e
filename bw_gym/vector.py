"""The native vector env, which `gym.make_vec("BlenderWorld-v0", ...)` returns."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from typing import Any, Self, TypeVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from blender_server import ServerError
from bw_gym.spaces import ToolCall
from bw_gym.threaded import AsyncEnv, AsyncEnvs

T = TypeVar("T")

_REDRAWS = 2


class BlenderWorldVectorEnv(VectorEnv):
    """Many envs on one zygote, which step and are judged at the same time.

    It gives what `SyncVectorEnv` gives, with next-step autoreset, but for two things. An episode that cannot
    be scored ends with a reward of NaN and `info["unscored"]`, and the others go on. And a reset option may
    be a list with a value for each env, as in `options={"variant": [7, 7, 8, 8]}`.

    Args:
        num_envs: How many envs.
        **options: Those of `BlenderWorldEnv`, and `wrap`: wrappers for each env, innermost first. By default
            `threads` is an even share of the cores.

    Attributes:
        envs: The single envs.
    """

    _threaded: Sequence[AsyncEnv] = ()  # Gymnasium also closes an instance whose `__init__` raised.

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        self._threaded = AsyncEnvs(num_envs, **options)
        self.envs = [each.env for each in self._threaded]
        self.num_envs = num_envs
        first = self.envs[0]
        self.metadata = {**first.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}
        self.render_mode = first.render_mode
        self.single_action_space = first.action_space
        self.single_observation_space = first.observation_space
        self.action_space = batch_space(first.action_space, num_envs)
        self.observation_space = _batched(first.observation_space, num_envs)
        self._observations: list[Any] = [None] * num_envs
        self._ended = [False] * num_envs

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Resets all envs, or those of `options["reset_mask"]`. One seed `n` gives them `n`, `n + 1`, ..."""
        if isinstance(seed, int | np.integer):
            seed = list(range(seed, seed + self.num_envs))
        seeds = self._each("seed", seed)
        spread = {name: self._each(f"options[{name!r}]", value) for name, value in (options or {}).items()}
        mask = spread.pop("reset_mask", [True] * self.num_envs)
        if not all(mask) and any(observation is None for observation in self._observations):
            raise gym.error.ResetNeeded("The first reset must be of all envs.")
        chosen = np.flatnonzero(mask).tolist()
        infos = _results(
            self._threaded[n].start(self._reset, n, seeds[n], {name: spread[name][n] for name in spread})
            for n in chosen
        )
        return self._batch(), self._merge(zip(chosen, infos, strict=True))

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Gives each env its action. One whose episode has just ended is reset instead."""
        if any(observation is None for observation in self._observations):
            raise gym.error.ResetNeeded("Call reset() first.")
        if isinstance(self.single_action_space, ToolCall):
            actions = [actions] if isinstance(actions, str | Mapping) else list(actions)
        else:
            actions = list(iterate(self.action_space, actions))
        actions = self._each("actions", actions)
        results = _results(env.start(self._step, n, actions[n]) for n, env in enumerate(self._threaded))
        rewards, terminated, truncated, infos = zip(*results, strict=True)
        flags = np.array(terminated, np.bool_), np.array(truncated, np.bool_)
        return self._batch(), np.array(rewards, np.float64), *flags, self._merge(enumerate(infos))

    def call(self, name: str, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
        """Calls a method of every env, such as "snapshot", or reads an attribute."""

        def call(env: gym.Env) -> Any:
            found = env.get_wrapper_attr(name)
            return found(*arguments, **keywords) if callable(found) else found

        return tuple(_results(each.start(call, each.env) for each in self._threaded))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """An attribute of every env, such as "task"."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Sets an attribute of every env, to one value or to a list of them."""
        for env, value in zip(self.envs, self._each("values", values), strict=True):
            env.set_wrapper_attr(name, value)

    def render(self) -> tuple[Any, ...]:
        """Every env's frame."""
        return self.call("render")

    def close_extras(self, **_: Any) -> None:
        """Ends all workers."""
        for each in self._threaded:
            each.close_blocking()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # These two run on the env's thread and keep its books there, which stay right if another env raises.
    def _reset(self, n: int, seed: int | None, options: dict[str, Any]) -> dict[str, Any]:
        self._observations[n], info = self.envs[n].reset(seed=seed, options=options or None)
        self._ended[n] = False
        return info

    def _step(self, n: int, action: Any) -> tuple[float, bool, bool, dict[str, Any]]:
        if self._ended[n]:
            # One problem that cannot be prepared must not cost the batch, so another is drawn.
            for _ in range(_REDRAWS):
                try:
                    return 0.0, False, False, self._reset(n, None, {})
                except ServerError as error:
                    gym.logger.warn("Env %d could not start an episode, and draws another: %s", n, error)
            return 0.0, False, False, self._reset(n, None, {})
        self._observations[n], reward, terminated, truncated, info = self.envs[n].step(action)
        self._ended[n] = terminated or truncated
        return reward, terminated, truncated, info

    def _each(self, what: str, value: Any) -> list[Any]:
        values = value.tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(values, list | tuple | range):
            return [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"{what} must have a value for each of {self.num_envs} envs, not {len(values)}.")
        return list(values)

    def _batch(self) -> Any:
        space = self.single_observation_space
        batch: Any = create_empty_array(space, self.num_envs, np.empty)
        return concatenate(space, self._observations, batch)

    def _merge(self, infos: Iterable[tuple[int, dict[str, Any]]]) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for n, info in infos:
            merged = self._add_info(merged, info, n)
        return merged


def _batched(space: gym.Space, count: int) -> gym.Space:
    """`batch_space`, but the bounds of each picture are views of one env's. Copies take 1.5 MB an env."""
    batch = batch_space(space, count)
    if isinstance(space, gym.spaces.Dict) and isinstance(batch, gym.spaces.Dict):
        for name, box in batch.items():
            for bound in (
                ("low", "high", "bounded_below", "bounded_above") if type(box) is gym.spaces.Box else ()
            ):
                setattr(box, bound, np.broadcast_to(getattr(space[name], bound), getattr(box, bound).shape))
    return batch


def _results(calls: Iterable[Future[T]]) -> list[T]:
    """Waits for all calls, so that none is still running when one's exception is raised."""
    started = list(calls)
    wait(started)
    return [call.result() for call in started]
