"""Observations as chat messages, for users' own loops with OpenAI-style APIs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bw_reward import media

Message = dict[str, Any]
Picture = tuple[str, np.ndarray]

_MAX_SIDE = 1536


def to_messages(
    obs: Mapping[str, Any], info: Mapping[str, Any], *, tool_call_id: str | None = None, images: bool = True
) -> list[Message]:
    """Returns the messages to append to a conversation after a reset or a step.

    After a reset they hold the brief, the input files and the references. After a step they hold the tool's
    output and pictures. Both show the scene JSON and the frame.

    Args:
        obs: The observation.
        info: Its info.
        tool_call_id: The id of the call that the step answers. The output then comes as a `tool` message.
            Such messages cannot hold pictures, so a `user` message follows it.
        images: False leaves all pictures out, for a model that reads only text.
    """
    text, pictures = outcome(obs, info)
    lines = [text, f"Scene: {obs['scene']}", f"Steps left: {int(obs['steps_left'])}"]
    messages = []
    if tool_call_id is not None and "inputs" not in info:
        messages.append({"role": "tool", "tool_call_id": tool_call_id, "content": lines.pop(0)})
    content = parts("\n\n".join(lines), pictures + frame(obs)) if images else "\n\n".join(lines)
    return [*messages, {"role": "user", "content": content}]


def outcome(obs: Mapping[str, Any], info: Mapping[str, Any]) -> tuple[str, list[Picture]]:
    """The text and the labelled pictures that a reset or a tool gave."""
    if "inputs" in info:
        text = f"{obs['brief']}\n\nInput files: {', '.join(info['inputs']) or 'none'}"
        label, pictures = "Reference {}:", info["references"]
    else:
        text = obs["result"] or "Done, with no output."
        label, pictures = "Picture {} from the tool:", info["images"]
    return text, [(label.format(n), media.shrink(each, _MAX_SIDE)) for n, each in enumerate(pictures, 1)]


def frame(obs: Mapping[str, Any]) -> list[Picture]:
    """The labelled frame, unless the env has no renderer."""
    return [("The scene now:", obs["frame"])] if obs["frame"].any() else []


def parts(text: str, pictures: Sequence[Picture]) -> list[dict[str, Any]]:
    """Text and labelled pictures as a message's content."""
    content: list[dict[str, Any]] = [{"type": "text", "text": text}]
    for label, picture in pictures:
        content.append({"type": "text", "text": label})
        content.append({"type": "image_url", "image_url": {"url": media.data_url(picture)}})
    return content
