"""A policy that is a model behind an OpenAI-compatible endpoint."""

import json
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, cast

import gymnasium as gym
import openai

from bw_gym import chat, toolbox
from bw_gym.chat import Message
from bw_gym.conversation import Conversation
from bw_gym.narrator import INSTRUCTIONS, Narrator
from bw_reward.models.chat import request
from bw_reward.models.endpoint import Endpoint

if TYPE_CHECKING:
    from bw_gym.env import BlenderWorldEnv

_PICTURE_TOOLS = ("get_viewport_screenshot", "render")
_BLIND = " You cannot see pictures here, so rely on measurements and on code."
_REMINDER = "That reply called no tool. Go on with a tool call, or call `submit` if the work is finished."
_CUT_OFF = "That reply was cut off at the output limit. Work in shorter tool calls."
_IDLE_REPLIES = 3
_NO_COMPLETION = "it is not a chat completion"
_TOO_LONG = re.compile(
    r"context.(length|window|size)|too (long|large|many (tokens|images))|maximum.*tokens", re.I
)


class ModelError(RuntimeError):
    """The policy's endpoint failed, after retries. The episode must not count as a 0."""


class ModelSetupError(ModelError):
    """The endpoint refuses the key, or does not know the model. No other episode would fare better."""


@dataclass(frozen=True)
class Model(Endpoint):
    """A policy's model, as in `Model("NAME", "http://localhost:8000/v1")`. It pickles, for other processes.

    `Endpoint` describes its first fields. The variables that stand in for the URL and the key are
    `BW_MODEL_BASE_URL` and `BW_MODEL_API_KEY`.

    Attributes:
        images: False for a model that reads only text. It gets no pictures, and no tools that only make them.
        context_tokens: The most that the messages may take. Leave room for the tools and the reply.
    """

    role: ClassVar[str] = "MODEL"
    flag: ClassVar[str] = "--base-url"

    max_requests: int = 1024
    images: bool = True
    context_tokens: int = 100_000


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
        message = reply["message"]
        usage = {"input_tokens": reply["prompt_tokens"], "output_tokens": reply["completion_tokens"]}
        self.input_tokens += usage["input_tokens"]
        self.output_tokens += usage["output_tokens"]
        self._env.note(messages=[message], usage=usage, model=self._model.model)
        self._calls += message.get("tool_calls", ())
        conversation.add_reply(_resendable(message), scene)
        if not self._calls:
            reminder = _CUT_OFF if reply["finish_reason"] == "length" else _REMINDER
            conversation.add_answer({"role": "user", "content": reminder}, [])

    def _ask(self, conversation: Conversation) -> dict[str, Any]:
        model, garbled = self._model, 0
        while garbled <= model.retries:
            try:
                reply = request(model, conversation.messages(), {"tools": self._tools})
            except openai.OpenAIError as error:
                status = getattr(error, "status_code", None)
                if (
                    status == 413 or (status == 400 and _TOO_LONG.search(str(error)))
                ) and conversation.shrink():
                    continue
                reason = model.explain(error)
                if status in (401, 403, 404):
                    hint = "Check the model's name, its base URL, and its key in BW_MODEL_API_KEY."
                    raise ModelSetupError(f"{model.model} was refused. {hint} {reason}") from error
                raise ModelError(f"{model.model} gave no reply: {reason}") from error
            if reply["problem"] != _NO_COMPLETION:  # Gateways report some failures with status 200.
                return reply
            garbled += 1
        raise ModelError(f"{model.model} keeps answering with something that is no chat completion.")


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
