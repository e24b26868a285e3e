"""The env as a class for the `environment_factory` of TRL's `GRPOTrainer`. TRL itself is not imported."""

import asyncio
import inspect
import json
import math
import re
import warnings
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

from PIL import Image

from bw_gym import toolbox
from bw_gym.narrator import Narrator
from bw_gym.threaded import AsyncEnv, thread_share

Content = str | list[dict[str, Any]]

_USUAL_GROUP = 8
# A policy that printed <|im_end|> or <image> would otherwise end a turn, or break the count of pictures.
_SPECIAL_TOKEN = re.compile(r"<(?=[^\s<>]{1,40}>)")
_PROBLEM = ("task", "variant", "snapshot")


class BlenderWorld:
    """One rollout's env. Every tool is an async method, so that a batch's calls run at the same time.

    Pass `functools.partial(BlenderWorld, task=...)` as `environment_factory`. A dataset row's `task` and
    `variant`, or its `snapshot`, pick the problem, which the whole group then shares.

    Args:
        images: False for a model that reads only text.
        **options: Those of `BlenderWorldEnv`. By default `threads` is an eighth of the cores.
    """

    def __init__(self, *, images: bool = True, **options: Any) -> None:
        self._env = AsyncEnv(**{"threads": thread_share(_USUAL_GROUP), **options})
        self._images = images
        self._narrator = Narrator()
        self._reward: float | None = None
        self._failure: Exception | None = None

    def reset(self, **row: Any) -> Content:
        """Starts the row's problem, and returns what TRL appends to the prompt."""
        options = {name: row[name] for name in _PROBLEM if row.get(name) is not None}
        if not options and row.get("seed") is None:
            warnings.warn(
                "Rows have no `task` or `variant`, so equal rows get the same problem.", stacklevel=2
            )
        if "snapshot" in options:
            options = {"snapshot": options["snapshot"]}
        # The seed draws whatever the row leaves open, and must draw the same for every rollout of a group.
        seed = options.get("variant", row.get("seed"))
        if seed is None:
            plain = {name: value for name, value in row.items() if isinstance(value, str | int)}
            text = json.dumps([plain, row.get("prompt")], default=lambda _: None)
            seed = zlib.crc32(text.encode())
        obs, info = self._env.start(self._env.env.reset, seed=seed, options=options).result()
        self._reward = self._failure = None
        return self._content(obs, info)

    async def get_reward(self) -> float | None:
        """The reward from 0 to 1, or None if the episode is unscored. Work that was not submitted now is."""
        return await asyncio.wrap_future(self._finish())

    def _finish(self) -> Future[float | None]:
        def finish() -> float | None:
            self._step({"name": "submit"})
            if self._failure:
                raise self._failure
            assert self._reward is not None
            return None if math.isnan(self._reward) else self._reward

        return self._env.start(finish)

    def _step(self, action: Mapping[str, Any]) -> Content:
        if self._reward is not None or self._failure:
            return "The episode has ended. Make no more tool calls."
        try:
            obs, reward, terminated, truncated, info = self._env.env.step(action)
        except Exception as error:
            self._failure = error  # TRL would show it to the model as a tool's error, and train on.
            raise
        if terminated or truncated:
            self._reward = float(reward)
            return "The work has been submitted. Make no more tool calls."
        return self._content(obs, info)

    def _content(self, obs: Mapping[str, Any], info: Mapping[str, Any]) -> Content:
        text, pictures = self._narrator.tell(obs, info)
        text = _SPECIAL_TOKEN.sub("< ", text)
        if not self._images:
            return text
        content: list[dict[str, Any]] = [{"type": "text", "text": text}]
        for label, picture in pictures:
            content += [{"type": "text", "text": label}, {"type": "image", "image": Image.fromarray(picture)}]
        return content


def judge_together(environments: Sequence[Any], **_: Any) -> list[None]:
    """For `reward_funcs`: starts judging all rollouts at once, which TRL would ask for in turn. It pays nothing."""
    for env in environments:
        if isinstance(env, BlenderWorld):
            env._finish()
    return [None] * len(environments)


def when_scored(reward_func: Callable[..., Sequence[float | None]]) -> Callable[..., list[float | None]]:
    """Makes a synchronous reward function of your own pay nothing for an unscored episode.

    TRL leaves out a rollout only if every reward is None. Otherwise it counts the missing score as 0.
    """

    def masked(environments: Sequence[Any], **arguments: Any) -> list[float | None]:
        endings = [env._finish() if isinstance(env, BlenderWorld) else None for env in environments]
        rewards = reward_func(environments=environments, **arguments)
        return [
            None if ending and ending.result() is None else reward
            for ending, reward in zip(endings, rewards, strict=True)
        ]

    masked.__name__ = getattr(reward_func, "__name__", "reward")
    return masked


def _method(tool: toolbox.Tool) -> Callable[..., Any]:
    """A tool in the form from which Transformers makes a schema: type hints and a Google docstring."""

    async def method(self: BlenderWorld, /, **arguments: Any) -> Content:
        return await self._env.call(self._step, {"name": tool.name, "arguments": arguments})

    described = []
    for name, schema in tool.schema["properties"].items():
        # An optional argument has its description on one of its alternatives.
        texts = (each["description"] for each in (schema, *schema.get("anyOf", ())) if "description" in each)
        described.append(f"    {name}: {next(texts, name.capitalize() + '.')}")
    receiver = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method.__name__ = method.__qualname__ = tool.name
    method.__doc__ = "\n".join([tool.description, *(["", "Args:", *described] if described else [])])
    method.__annotations__ = {each.name: each.annotation for each in tool.parameters}
    method.__signature__ = inspect.Signature([receiver, *tool.parameters])  # type: ignore[attr-defined]
    return method


for _tool in toolbox.table().values():
    setattr(BlenderWorld, _tool.name, _method(_tool))
