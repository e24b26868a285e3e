"""Writes an episode as it goes. Each has a folder of its own, so any number of writers can share a log."""

import json
import re
import reprlib
import secrets
import shutil
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache, lru_cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import zstandard

from bw_envs import Task
from bw_envs.record import to_record
from bw_gym.trajectories import layout
from bw_reward.store import json_bytes, replacing, sha256, write_whole


class Recorder:
    """One episode's folder in a log.

    Args:
        log_dir: The log.
        task: The episode's task.
        variant: Its variant.
        details: Further fields of the header.
        snapshot: The snapshot that it starts from, if any.
    """

    def __init__(
        self, log_dir: Path, task: Task, variant: int, details: Mapping[str, Any], snapshot: bytes | None
    ) -> None:
        now = datetime.now(UTC)
        name = re.sub(r"[^\w-]+", "_", task.name)[:40]
        self.folder = log_dir / f"{now:%Y%m%dT%H%M%S.%f}-{name}-{secrets.token_hex(3)}"
        self.folder.mkdir(parents=True)
        if snapshot:
            (self.folder / layout.SNAPSHOT).write_bytes(snapshot)
        self._blobs = open(self.folder / layout.BLOBS, "wb")  # noqa: SIM115
        self._steps = open(self.folder / layout.STEPS, "wb")  # noqa: SIM115
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self._last: dict[str, tuple[Any, dict[str, Any]]] = {}
        self._notes: dict[str, Any] = {}
        self._began = time.monotonic()
        header = {"format": layout.FORMAT, "version": layout.VERSION, "started": now.isoformat(), **details}
        header |= {
            "versions": _versions(),
            "task": to_record(task, variant, lambda file: _store(log_dir, file)),
        }
        write_whole(self.folder / layout.HEADER, json_bytes(header))

    def note(self, messages: list[Any], usage: Mapping[str, int], model: str | None) -> None:
        """Keeps a model's messages and tokens for the next step."""
        self._notes.setdefault("messages", []).extend(messages)
        tokens = self._notes.setdefault("usage", {})
        for name, count in usage.items():
            tokens[name] = tokens.get(name, 0) + int(count or 0)
        if model:
            self._notes["model"] = model

    def step(
        self, line: dict[str, Any], scene: str, frame: np.ndarray | None, images: list[np.ndarray]
    ) -> None:
        """Appends a step. Its line comes last, so a line that is whole has all of its blobs."""
        line |= self._notes | {"time": round(time.monotonic() - self._began, 4)}
        line["scene"], line["frame"] = self._once("scene", scene), self._once("frame", frame)
        line["images"] = [self._blob(image) for image in images]
        self._notes = {}
        self._blobs.flush()
        try:
            text = json.dumps(line, default=_plain)
        except (TypeError, ValueError, RecursionError):  # A malformed action may be anything at all.
            text = json.dumps(line | {"action": reprlib.repr(line["action"])}, default=_plain)
        self._steps.write(text.encode() + b"\n")
        self._steps.flush()

    def finish(self, result: dict[str, Any]) -> None:
        """Writes how the episode ended."""
        write_whole(self.folder / layout.RESULT, json_bytes(result))
        self.close()

    def close(self) -> None:
        """Closes its files."""
        self._blobs.close()
        self._steps.close()

    def _once(self, kind: str, value: str | np.ndarray | None) -> dict[str, Any] | None:
        """A blob, which steps that changed nothing share."""
        if value is None:
            return None
        if kind not in self._last or self._last[kind][0] is not value:
            self._last[kind] = value, self._blob(value)
        return self._last[kind][1]

    def _blob(self, value: str | np.ndarray) -> dict[str, Any]:
        data = self._compressor.compress(
            value.encode() if isinstance(value, str) else np.ascontiguousarray(value).data
        )
        place: dict[str, Any] = {"offset": self._blobs.tell(), "bytes": self._blobs.write(data)}
        return place if isinstance(value, str) else place | {"shape": value.shape}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "model_dump"):  # A message as the `openai` client returns it.
        return value.model_dump(exclude_none=True)
    return dict(value) if isinstance(value, Mapping) else repr(value)


@cache
def _versions() -> dict[str, str]:
    names = ("bw-gym", "bpy", "gymnasium", "numpy")
    return {name: found.version for name in names for found in metadata.distributions(name=name)}


def _store(log_dir: Path, content: bytes | Path) -> str:
    digest = sha256(content) if isinstance(content, bytes) else _digest(content, content.stat().st_ctime_ns)
    if not (path := log_dir / layout.FILES / digest).exists():
        with replacing(path) as partial:
            partial.write_bytes(content) if isinstance(content, bytes) else shutil.copyfile(content, partial)
    return digest


@lru_cache(maxsize=1024)
def _digest(path: Path, _changed: int) -> str:
    return sha256(path)
