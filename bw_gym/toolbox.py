"""The tool table: each typed function gives its tool's validation, JSON schema and documentation."""

import inspect
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from blender_server import Fault
from bw_gym import tools

MAX_ACTION_CHARS = 1_000_000

_FORM = 'An action is {"name": TOOL, "arguments": {...}}, as a dict or as JSON text.'


@dataclass(frozen=True)
class Tool:
    """One of the functions in `bw_gym.tools`. Its first parameter is the episode, and the rest the policy's."""

    function: Callable[..., tools.Reply]

    @property
    def name(self) -> str:
        """The name that actions give."""
        return self.function.__name__

    @property
    def description(self) -> str:
        """What a model is told about it."""
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """The parameters that the policy fills in."""
        return list(inspect.signature(self.function).parameters.values())[1:]

    @cached_property
    def model(self) -> type[BaseModel]:
        """Validates its arguments."""
        fields: dict[str, Any] = {
            each.name: (each.annotation, ... if each.default is each.empty else each.default)
            for each in self.parameters
        }
        return create_model(self.name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON schema of its arguments."""
        schema = self.model.model_json_schema()
        for each in (schema, *schema["properties"].values()):
            each.pop("title", None)
        return schema


@cache
def table() -> dict[str, Tool]:
    """All tools, by name."""
    return {function.__name__: Tool(function) for function in tools.ALL}


def tool_schemas() -> list[dict[str, Any]]:
    """The tools in the form that OpenAI-style chat APIs take as `tools=`."""
    return [
        {
            "type": "function",
            "function": {"name": name, "description": tool.description, "parameters": tool.schema},
        }
        for name, tool in table().items()
    ]


def parse(action: Any) -> tuple[Tool, dict[str, Any]]:
    """Returns an action's tool and its validated arguments.

    Raises:
        Fault: If it is malformed. The message says how to mend it.
    """
    call = _mapping(action, "The action")
    if "name" not in call and isinstance(call.get("function"), Mapping):  # A chat API's whole tool call.
        call = call["function"]
    name = call.get("name")
    tool = table().get(name.strip().lower()) if isinstance(name, str) else None
    if tool is None:
        problem = f"There is no tool named {name[:80]!r}." if isinstance(name, str) else _FORM
        raise Fault("invalid_action", f"{problem} The tools are {', '.join(table())}.")
    given = call.get("arguments")
    empty = given is None or (isinstance(given, str) and not given.strip())
    arguments = {} if empty else _mapping(given, "`arguments`")
    try:
        # The benchmark's agents send `user_prompt` with every call, and models send null for "not given".
        kept = {
            key: value.tolist() if isinstance(value, np.ndarray) else value
            for key, value in arguments.items()
            if key != "user_prompt" and value is not None
        }
        return tool, dict(tool.model.model_validate(kept))
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, each['loc']))[:80]}: {each['msg']}" for each in error.errors()[:5]]
        takes = ", ".join(each.name for each in tool.parameters) or "no arguments"
        raise Fault("invalid_action", f"{tool.name} takes {takes}. {'; '.join(problems)}.") from error


def _mapping(value: Any, what: str) -> Mapping[Any, Any]:
    if isinstance(value, str | bytes):
        if len(value) > MAX_ACTION_CHARS:
            raise Fault("invalid_action", f"{what} is longer than {MAX_ACTION_CHARS} characters.")
        try:
            value = json.loads(value.lstrip("\ufeff") if isinstance(value, str) else value, strict=False)
        except (ValueError, RecursionError) as error:
            raise Fault("invalid_action", f"{what} is not valid JSON: {error}. {_FORM}") from error
    if not isinstance(value, Mapping):
        raise Fault("invalid_action", f"{what} is a {type(value).__name__}, not an object. {_FORM}")
    return value
