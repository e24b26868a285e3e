"""Tells a model what each step did, briefly: what changed in the scene, and the frame only when it is new."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bw_gym import chat

INSTRUCTIONS = (
    "You are a 3D artist who works in Blender 4.2 through tools. Study the brief and its input files first. "
    "Build what it asks for, look at or measure your work, and correct it. Put other deliverables in exports/. "
    "Each tool call uses one of your steps, and its result says what changed in the scene. "
    "Call `submit` when the work is finished and before the steps run out."
)

_MAX_CHARS = 6000
_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Narrator:
    """Describes the observations of one episode, each against the one before."""

    def __init__(self) -> None:
        self._scene = "{}"
        self._entries = _entries(self._scene)
        self._frame = np.zeros(0)

    def tell(self, obs: Mapping[str, Any], info: Mapping[str, Any]) -> tuple[str, list[chat.Picture]]:
        """The text and the labelled pictures for a reset or a step."""
        text, pictures = chat.outcome(obs, info)
        entries = self._entries if obs["scene"] == self._scene else _entries(obs["scene"])
        if "inputs" in info:
            news = f"The scene:\n{describe_scene(obs['scene'])}"
        else:
            changes = _capped(list(_changes(self._entries, entries)))
            news = f"Changes in the scene:\n{changes}" if changes else "The scene's description is unchanged."
        if "inputs" in info or not np.array_equal(self._frame, obs["frame"]):
            pictures += chat.frame(obs)
        self._scene, self._entries, self._frame = obs["scene"], entries, obs["frame"]
        return f"{text.rstrip()}\n\n{news}\nSteps left: {int(obs['steps_left'])}", pictures


def describe_scene(scene: str) -> str:
    """Scene JSON as capped lines."""
    entries = _entries(scene)
    lines = [f"{name}: {_compact(value)}" for name, value in entries.items()]
    return _capped(lines if any(name.startswith("object ") for name in entries) else ["no objects", *lines])


def _changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    partial = new["settings"].get("omitted") or new["settings"].get("materials_omitted")
    for name in old:
        if name not in new:
            yield f"{'no longer listed:' if partial else 'removed'} {name}"
    for name, value in new.items():
        if name not in old:
            yield f"added {name}: {_compact(value)}"
        elif value != old[name]:
            fields = {
                key: value.get(key) for key in old[name] | value if value.get(key) != old[name].get(key)
            }
            yield f"changed {name}: {_compact(fields)}"


def _entries(scene: str) -> dict[str, dict[str, Any]]:
    """The settings, objects and materials, by a label in which the policy's names are quoted."""
    settings = json.loads(scene)
    try:
        objects = {f"object {_compact(item.pop('name'))}": {**item} for item in settings.pop("objects", [])}
        materials = {f"material {_compact(k)}": {**v} for k, v in settings.pop("materials", {}).items()}
    except (TypeError, AttributeError, KeyError):  # The policy's code can garble what its worker reports.
        return {"settings": {"unreadable": True}}
    return {"settings": settings, **objects, **materials}


def _capped(lines: list[str]) -> str:
    kept = int(np.searchsorted(np.cumsum([len(line) + 1 for line in lines]), _MAX_CHARS, "right"))
    more = [f"[{len(lines) - kept} more lines; get_scene_info lists everything]"] if kept < len(lines) else []
    return "\n".join(lines[:kept] + more)
