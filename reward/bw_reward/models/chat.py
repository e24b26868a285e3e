"""Asks a model until its answer is valid, within a shared limit, and never asks the same thing twice."""

import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import openai

from bw_reward.cache import Cache
from bw_reward.errors import JudgeError
from bw_reward.models.endpoint import Endpoint
from bw_reward.store import Store, digest, json_bytes

T = TypeVar("T")
Message = dict[str, Any]

VERSION = 1
ATTEMPTS = 3

# Some servers want these back in tool loops.
_REASONING = ("reasoning", "reasoning_content", "reasoning_details")
_cache = Cache("replies", 2**28)
_slots: dict[tuple[Any, ...], threading.Semaphore] = {}


class Chat:
    """The model calls of one piece of work. Safe to share between threads.

    Args:
        store: Keeps each reply, so that the work can be resumed whatever becomes of the user's cache.
        cache: If false, every question is asked anew.

    Attributes:
        calls: For each question: its `step`, `model`, raw `replies`, tokens, `seconds`, and whether `cached`.
    """

    def __init__(self, store: Store | None = None, cache: bool = True) -> None:
        self.calls: list[dict[str, Any]] = []
        self._store = store or Store(None)
        self._cache = cache

    def ask(
        self,
        endpoint: Endpoint,
        step: str,
        messages: Sequence[Message],
        read: Callable[[Message], T],
        **fields: Any,
    ) -> T:
        """Returns `read` of the first reply for which that raises no `ValueError`.

        Args:
            endpoint: The model.
            step: What the question is called in `calls` and in errors.
            messages: The conversation.
            read: Is given the assistant's message.
            **fields: Further fields of the request.

        Raises:
            JudgeError: If the endpoint keeps failing, or gives `ATTEMPTS` invalid replies.
        """
        asked: list[bool] = []

        def converse() -> dict[str, Any]:
            asked.append(True)
            return self._converse(endpoint, step, list(messages), read, fields)

        record = self.remember(
            [endpoint.url, endpoint.model, dict(endpoint.options), messages, fields], converse
        )
        self.calls.append(record | {"cached": not asked})
        return read(record["replies"][-1]["message"])

    def ask_json(
        self, endpoint: Endpoint, step: str, messages: Sequence[Message], read: Callable[[str], T]
    ) -> T:
        """`ask` for a JSON object. `read` is given the reply's text."""
        form = {"type": "json_object"}
        return self.ask(endpoint, step, messages, lambda reply: read(reply["content"]), response_format=form)

    def remember(self, question: Any, answer: Callable[[], Any]) -> Any:
        """The JSON answer that was given to the same question before, or else a new one."""
        if not self._cache:
            return answer()
        key = digest([VERSION, question])

        def from_cache() -> bytes:
            if (value := _cache.get(key)) is None:
                _cache.put(key, value := json_bytes(answer()))
            return value

        return json.loads(self._store.keep(f"replies/{key}.json", from_cache))

    def _converse(
        self,
        endpoint: Endpoint,
        step: str,
        messages: list[Message],
        read: Callable[[Message], Any],
        fields: Any,
    ) -> dict[str, Any]:
        record: dict[str, Any] = {"step": step, "model": endpoint.model, "replies": []}
        for _ in range(ATTEMPTS):
            try:
                reply = request(endpoint, messages, fields)
            except openai.OpenAIError as error:
                reason = endpoint.explain(error)
                raise JudgeError(f"{endpoint.model} failed at the step {step!r}: {reason}") from error
            record["replies"].append(reply)
            try:
                if reply["problem"]:
                    raise ValueError(reply["problem"])
                read(reply["message"])
            except ValueError as error:
                reply["problem"] = str(error)
                messages += [
                    {"role": "assistant", "content": reply["message"]["content"][:4000] or "(nothing)"},
                    {
                        "role": "user",
                        "content": f"That reply cannot be used: {error}. Answer again, in full.",
                    },
                ]
            else:
                totals = ("prompt_tokens", "completion_tokens", "seconds")
                return record | {name: sum(each[name] for each in record["replies"]) for name in totals}
        self._store.put(f"replies/failed-{digest(record)[:16]}.json", json_bytes(record))
        raise JudgeError(
            f"{endpoint.model} gave {ATTEMPTS} unusable replies at the step {step!r}. The last was "
            f"{reply['message']['content'][:200]!r}: {reply['problem']}."
        )


def request(endpoint: Endpoint, messages: list[Message], fields: dict[str, Any]) -> dict[str, Any]:
    """Sends one request within the shared limit, and returns `read_completion` of it with its `seconds`."""
    client = _client(os.getpid(), endpoint.url, endpoint.key(), endpoint.timeout, endpoint.retries)
    # A lone surrogate, as in a file name that is not Unicode, cannot be sent.
    sent = json.loads(json.dumps(messages, ensure_ascii=False).encode(errors="replace"))

    def send(fields: dict[str, Any]) -> bytes:
        create = client.chat.completions.with_raw_response.create
        return create(
            model=endpoint.model, messages=sent, extra_body=dict(endpoint.options), **fields
        ).content

    pool = os.getpid(), endpoint.url, endpoint.max_requests
    with _slots.setdefault(pool, threading.Semaphore(endpoint.max_requests)):
        began = time.perf_counter()
        try:
            body = send(fields)
        except (openai.BadRequestError, openai.UnprocessableEntityError):
            if "response_format" not in fields:
                raise
            body = send({name: value for name, value in fields.items() if name != "response_format"})
    return read_completion(body) | {"seconds": round(time.perf_counter() - began, 3)}


def read_completion(body: bytes) -> dict[str, Any]:
    """The `message`, tokens, `finish_reason` and any `problem` of a response, whatever a server put in it."""
    message: Message = {"role": "assistant", "content": ""}
    tokens, finish = {"prompt_tokens": 0, "completion_tokens": 0}, None
    try:
        completion = json.loads(body)
        tokens = {name: int((completion.get("usage") or {}).get(name) or 0) for name in tokens}
        choice = completion["choices"][0]
        given, finish = choice["message"], choice.get("finish_reason")
        message |= {name: given[name] for name in _REASONING if given.get(name)}
        content = given.get("content") or ""
        message["content"] = (
            content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
        )
        if calls := given.get("tool_calls"):  # Kept whole: some servers want their own fields back.
            message["tool_calls"] = [
                call | {"id": str(call.get("id") or f"call_{number}"), "function": dict(call["function"])}
                for number, call in enumerate(calls, 1)
            ]
        problem = None
        if given.get("refusal") or finish == "content_filter":
            problem = "it is a refusal"
        elif finish == "length":
            problem = "it was cut off at the length limit, so be briefer"
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        problem = "it is not a chat completion"
    return {"message": message, "finish_reason": finish, "problem": problem, **tokens}


@lru_cache(maxsize=32)
def _client(_pid: int, url: str | None, key: str, timeout: float, retries: int) -> openai.OpenAI:
    """One for each process, since a fork must not share its parent's connections."""
    return openai.OpenAI(base_url=url, api_key=key, timeout=timeout, max_retries=retries)
