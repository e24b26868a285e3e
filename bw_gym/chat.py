"""Observations as chat messages, for users' own loops with OpenAI-style APIs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bw_reward import media

_MAX_SIDE = 1536


def to_messages(
    obs: Mapping[str, Any], info: Mapping[str, Any], *, tool_call_id: str | None = None, images: bool = True
) -> list[dict[str, Any]]:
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
    messages: list[dict[str, Any]] = []
    if "inputs" in info:
        lines = [obs["brief"], f"Input files: {', '.join(info['inputs']) or 'none'}"]
        pictures = [(f"Reference {n + 1}:", picture) for n, picture in enumerate(info["references"])]
    else:
        lines = [obs["result"] or "Done, with no output."]
        pictures = [(f"Picture {n + 1} from the tool:", picture) for n, picture in enumerate(info["images"])]
        if tool_call_id is not None:
            messages.append({"role": "tool", "tool_call_id": tool_call_id, "content": lines.pop()})
    lines += [f"Scene: {obs['scene']}", f"Steps left: {int(obs['steps_left'])}"]
    if obs["frame"].any():
        pictures.append(("The scene now:", obs["frame"]))
    content: list[dict[str, Any]] = [{"type": "text", "text": "\n\n".join(lines)}]
    for label, picture in pictures if images else ():
        content += [{"type": "text", "text": label}, image_part(picture)]
    return [*messages, {"role": "user", "content": content if images else content[0]["text"]}]


def image_part(picture: np.ndarray) -> dict[str, Any]:
    """A picture as a part of a message's content."""
    return {"type": "image_url", "image_url": {"url": media.data_url(media.shrink(picture, _MAX_SIDE))}}
