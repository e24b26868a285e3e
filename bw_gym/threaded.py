"""Envs that each work on a thread of their own, for asyncio and for the vector env.

An env waits for Blender and for its judge with the GIL released, so threads are enough, and all envs share
the process's one zygote.
"""

import asyncio
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from numbers import Integral
from typing import Any, Self, TypeVar

import gymnasium as gym

from bw_gym.unscored import UnscoredAsNaN

T = TypeVar("T")
Wrap = Callable[[gym.Env], gym.Env]


def thread_share(num_envs: int, cores: int | None = None) -> int:
    """The compute threads for each of so many envs that work at once. By default they share all cores."""
    return max(1, (cores or len(os.sched_getaffinity(0))) // num_envs)


class AsyncEnv:
    """An env whose `reset` and `step` are awaited. An unscored episode ends as in `UnscoredAsNaN`.

    Calls run one at a time, in order. Cancelling one that has begun stops the waiting, not the call.

    Args:
        wrap: Wrappers to put on the env, innermost first.
        **options: Those of `BlenderWorldEnv`.

    Attributes:
        env: The synchronous env.
    """

    def __init__(self, *, wrap: Sequence[Wrap] = (), **options: Any) -> None:
        env = gym.make("BlenderWorld-v0", disable_env_checker=True, **options)
        for wrapper in wrap:
            env = wrapper(env)
        self.env = UnscoredAsNaN(env)
        self._thread = ThreadPoolExecutor(1, "bw-gym-env")
        self._calls: list[Future[Any]] = []
        self._closed = False

    @property
    def unwrapped(self) -> Any:
        """The `BlenderWorldEnv`."""
        return self.env.unwrapped

    def start(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        """Starts a call on this env's thread."""
        if self._closed:
            raise gym.error.ClosedEnvironmentError("The env has been closed.")
        call = self._thread.submit(function, *arguments, **keywords)
        self._calls = [each for each in self._calls if not each.done()] + [call]
        return call

    def close_blocking(self) -> None:
        """Waits for the calls under way, then closes the env. It starts no thread, so finalizers may call it."""
        self._closed = True
        self._thread.shutdown(wait=False)
        wait(self._calls)
        self.env.close()

    async def call(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> T:
        """Awaits any blocking call on this env, as in `await env.call(env.unwrapped.snapshot)`."""
        return await asyncio.wrap_future(self.start(function, *arguments, **keywords))

    async def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Starts an episode."""
        return await self.call(self.env.reset, seed=seed, options=options)

    async def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Runs one tool call."""
        return await self.call(self.env.step, action)

    async def close(self) -> None:
        """Ends the episode's worker and the thread."""
        await asyncio.to_thread(self.close_blocking)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncEnvs(list[AsyncEnv]):
    """A list of `AsyncEnv` that share one judge and the machine's cores. None waits for another.

    Args:
        num_envs: How many.
        **options: Those of `AsyncEnv`. By default `threads` is an even share of the cores.
    """

    def __init__(self, num_envs: int, **options: Any) -> None:
        if not isinstance(num_envs, Integral) or num_envs < 1:
            raise ValueError(f"num_envs must be a whole number of at least 1, not {num_envs!r}.")
        if options.get("threads") is None:
            options["threads"] = thread_share(num_envs)
        first = AsyncEnv(**options)
        options["judge"] = first.unwrapped.judge  # Its limit on requests then holds for all.
        super().__init__([first])
        for _ in range(num_envs - 1):
            self.append(AsyncEnv(**options))
            # The bounds of the pictures' spaces take 1.5 MB an env.
            self[-1].unwrapped.observation_space = first.unwrapped.observation_space

    async def close(self) -> None:
        """Closes them all."""
        await asyncio.gather(*(env.close() for env in self))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
