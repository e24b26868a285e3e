"""A policy that is a model behind an OpenAI-compatible endpoint."""

import json
import os
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

import gymnasium as gym

from bw_gym import chat, toolbox
from bw_gym.chat import Message
from bw_gym.conversation import Conversation
from bw_gym.narrator import INSTRUCTIONS, Narrator

if TYPE_CHECKING:
    import openai

    from bw_gym.env import BlenderWorldEnv

_PICTURE_TOOLS = ("get_viewport_screenshot", "render")
_BLIND = " You cannot see pictures here, so rely on measurements and on code."
_REMINDER = "That reply called no tool. Go on with a tool call, or call `submit` if the work is finished."
_CUT_OFF = "That reply was cut off at the output limit. Work in shorter tool calls."
_IDLE_REPLIES = 3
_TOO_LONG = re.compile(
    r"context.(length|window|size)|too (long|large|many (tokens|images))|maximum.*tokens", re.I
)


class ModelError(RuntimeError):
    """The policy's endpoint failed, after retries. The episode must not count as a 0."""


class ModelSetupError(ModelError):
    """The endpoint refuses the key, or does not know the model. No other episode would fare better."""


@dataclass(frozen=True)
class Model:
    """A chat model and how to call it. It pickles, so it can be sent to other processes.

    Attributes:
        name: The model's name at the endpoint.
        base_url: The endpoint. By default `OPENAI_BASE_URL`, or else OpenAI's.
        api_key: By default `OPENAI_API_KEY`. A server at a `base_url` of your own may need none.
        images: False for a model that reads only text. It gets no pictures, and no tools that only make them.
        context_tokens: The most that the messages may take. Leave room for the tools and the reply.
        retries: How often a request is repeated after a rate limit, a server error or a time-out.
        timeout: The seconds that one request may take.
        request: Further fields of each request, such as `temperature` or `max_tokens`.
    """

    name: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    images: bool = True
    context_tokens: int = 100_000
    retries: int = 6
    timeout: float = 600.0
    request: Mapping[str, Any] = field(default_factory=dict)

    def client(self) -> "openai.OpenAI":
        """This process's client of the endpoint.

        Raises:
            ValueError: If neither an endpoint nor a key is known.
        """
        url = self.base_url or os.environ.get("OPENAI_BASE_URL")
        key = (self.api_key or os.environ.get("OPENAI_API_KEY", "")).strip()
        if not url and not key:
            raise ValueError(
                f"To call {self.name!r}, set OPENAI_API_KEY, or give the base URL of its server."
            )
        if url and not url.lower().startswith(("http://", "https://")):
            raise ValueError(f"A base URL looks like http://localhost:8000/v1, not {url!r}.")
        return _client(url, key or "none", self.retries, self.timeout)


@lru_cache(maxsize=16)
def _client(url: str | None, key: str, retries: int, timeout: float) -> "openai.OpenAI":
    import openai

    return openai.OpenAI(base_url=url, api_key=key, max_retries=retries, timeout=timeout)


class Agent:
    """Plays one episode: `agent(obs, info)` returns the next action, as JSON text.

    A reply's tool calls are handed out one at a time. After three replies in a row without one, it submits.

    Args:
        model: The model.
        env: The env, whose log is told each reply and its tokens.

    Attributes:
        tool_calls: The calls that the model has made.
        input_tokens: As the endpoint reports them, in all.
        output_tokens: The same for the replies.
    """

    def __init__(self, model: Model, env: gym.Env) -> None:
        self._model = model
        self._env = cast("BlenderWorldEnv", env.unwrapped)
        self._tools = [
            each
            for each in toolbox.tool_schemas()
            if model.images or each["function"]["name"] not in _PICTURE_TOOLS
        ]
        self._narrator = Narrator()
        self._conversation: Conversation | None = None
        self._calls: deque[dict[str, Any]] = deque()
        self.tool_calls = self.input_tokens = self.output_tokens = 0

    def __call__(self, obs: Mapping[str, Any], info: Mapping[str, Any]) -> str:
        """Takes what the reset or the last action gave, and returns the next action.

        Raises:
            ModelError: If the endpoint gives no reply.
        """
        conversation = self._hear(obs, info)
        for _ in range(_IDLE_REPLIES):
            if not self._calls:
                self._take_turn(conversation, obs["scene"])
        if not self._calls:
            return json.dumps({"name": "submit"})
        self.tool_calls += 1
        return json.dumps(self._calls[0]["function"])

    def _hear(self, obs: Mapping[str, Any], info: Mapping[str, Any]) -> Conversation:
        if "inputs" in info:
            self._narrator = Narrator()
            self._calls.clear()
        text, pictures = self._narrator.tell(obs, info)
        pictures = pictures if self._model.images else []
        if "inputs" in info:
            instructions = INSTRUCTIONS + ("" if self._model.images else _BLIND)
            kept = len(pictures) - len(chat.frame(obs))
            self._conversation = Conversation(
                instructions, text, pictures[:kept], pictures[kept:], self._model.context_tokens
            )
        elif self._conversation and self._calls:
            answer = {"role": "tool", "tool_call_id": self._calls.popleft()["id"], "content": text}
            self._conversation.add_answer(answer, pictures)
        else:
            raise ValueError("An agent must first be given the observation and the info of a reset.")
        return self._conversation

    def _take_turn(self, conversation: Conversation, scene: str) -> None:
        reply = self._ask(conversation)
        usage = {
            "input_tokens": getattr(reply.usage, "prompt_tokens", None) or 0,
            "output_tokens": getattr(reply.usage, "completion_tokens", None) or 0,
        }
        self.input_tokens += usage["input_tokens"]
        self.output_tokens += usage["output_tokens"]
        message = _plain(reply.choices[0].message)
        for number, call in enumerate(message.get("tool_calls", ()), self.tool_calls):
            call["id"] = call.get("id") or f"call_{number}"
            call.setdefault("function", {})
            self._calls.append(call)
        self._env.note(messages=[message], usage=usage, model=self._model.name)
        conversation.add_reply(_resendable(message), scene)
        if not self._calls:
            reminder = _CUT_OFF if reply.choices[0].finish_reason == "length" else _REMINDER
            conversation.add_answer({"role": "user", "content": reminder}, [])

    def _ask(self, conversation: Conversation) -> Any:
        import openai

        model, empty = self._model, 0
        create: Any = model.client().chat.completions.create
        while empty <= model.retries:
            try:
                messages = conversation.messages()
                reply = create(
                    model=model.name, messages=messages, tools=self._tools, extra_body=model.request
                )
            except (openai.AuthenticationError, openai.PermissionDeniedError, openai.NotFoundError) as error:
                raise ModelSetupError(
                    f"Check the name of {model.name!r}, its URL and its key: {error}"
                ) from error
            except openai.OpenAIError as error:
                status = getattr(error, "status_code", None)
                if (
                    status == 413 or (status == 400 and _TOO_LONG.search(str(error)))
                ) and conversation.shrink():
                    continue
                raise ModelError(
                    f"{model.name} at {model.client().base_url} gave no reply: {error}"
                ) from error
            except json.JSONDecodeError:
                reply = None
            # Gateways report some failures with status 200.
            if getattr(reply, "choices", None) and reply.choices[0].message:
                return reply
            empty += 1
        raise ModelError(f"{model.name} answered with something that is no chat completion: {reply!r:.200}")


def _plain(message: Any) -> Message:
    """A reply as JSON data, with whatever fields its server adds and wants back, such as its reasoning."""
    fields = message.model_dump(exclude_none=True, warnings=False)
    text = json.dumps({name: value for name, value in fields.items() if value != []}, ensure_ascii=False)
    return {**json.loads(text.encode(errors="replace")), "role": "assistant"}


def _resendable(message: Message) -> Message:
    """Servers refuse a history with an empty message, or with arguments that are not a JSON object."""
    if "tool_calls" not in message:
        return message | {"content": message.get("content") or "(no reply)"}
    calls = []
    for call in message["tool_calls"]:
        arguments = call["function"].get("arguments") or {}
        try:
            parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
        except (ValueError, RecursionError):
            parsed = None
        if not isinstance(parsed, dict):
            arguments = json.dumps({"unreadable": str(arguments)[:500]})
        elif parsed is arguments:
            arguments = json.dumps(parsed)
        function = {"name": call["function"].get("name") or "unnamed", "arguments": arguments}
        calls.append(call | {"type": "function", "function": function})
    return message | {"tool_calls": calls}
