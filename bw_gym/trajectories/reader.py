"""Reads logs, also while they are written and after their writer was killed."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import zstandard
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from blender_server.lazy import lazy
from bw_envs import Task
from bw_envs.record import from_record
from bw_gym.trajectories import layout
from bw_reward import Evidence, Grade


class Blob(BaseModel):
    """Where one zstd frame lies in an episode's blobs, and the shape of the picture in it."""

    offset: int = Field(ge=0, lt=2**62)
    bytes: int = Field(ge=0, lt=2**31)
    shape: tuple[int, int, int] | None = None


@dataclass(frozen=True)
class SceneChange:
    """The names of the objects whose entries in the scene JSON a step changed."""

    added: list[str]
    removed: list[str]
    changed: list[str]


class Step(BaseModel):
    """One action and what came of it.

    Attributes:
        index: The actions taken in the episode, this one included. The reset has the index before the first.
        action: As the policy gave it. None for the reset.
        tool: The tool that it named, if it was well formed.
        arguments: Its validated arguments.
        result: The observation's `result`.
        error: None, or `kind` and `message`.
        seconds: How long the action took, without judging.
        time: Seconds from the start of the episode to its end.
        messages: What a model said on the way to this action.
        usage: That model's `input_tokens` and `output_tokens`.
        model: That model's name.
    """

    model_config = ConfigDict(frozen=True)

    index: int
    action: Any = None
    tool: str | None = None
    arguments: dict[str, Any] = {}
    result: str = ""
    error: dict[Literal["kind", "message"], str] | None = None
    seconds: float = 0.0
    time: float = 0.0
    messages: list[Any] = []
    usage: dict[str, int] = {}
    model: str | None = None
    scene_blob: Blob = Field(alias="scene")
    frame_blob: Blob | None = Field(alias="frame")
    image_blobs: list[Blob] = Field(alias="images")
    _blobs: Path = PrivateAttr()
    _before: Blob | None = PrivateAttr(None)

    @property
    def scene_text(self) -> str:
        """The scene JSON after the step."""
        return self._read(self.scene_blob).decode()

    @property
    def frame(self) -> np.ndarray | None:
        """The frame after the step; None if the env had no renderer."""
        return self._picture(self.frame_blob) if self.frame_blob else None

    @property
    def images(self) -> list[np.ndarray]:
        """The tool's pictures."""
        return [self._picture(blob) for blob in self.image_blobs]

    @property
    def change(self) -> SceneChange:
        """What the step did to the objects that the scene JSON lists."""
        if self._before == self.scene_blob:
            return SceneChange([], [], [])
        old, new = (self._objects(blob) if blob else {} for blob in (self._before, self.scene_blob))
        changed = [name for name in new if name in old and old[name] != new[name]]
        return SceneChange(
            [name for name in new if name not in old], [name for name in old if name not in new], changed
        )

    def said(self, field: str = "content") -> str:
        """The text in one field of the model's messages."""
        texts = (message.get(field) for message in self.messages if isinstance(message, dict))
        return "\n".join(text for text in texts if isinstance(text, str))

    def _objects(self, blob: Blob) -> dict[str, Any]:
        listed = json.loads(self._read(blob))["objects"]
        return {str(item.get("name")): item for item in listed if isinstance(item, dict)}

    def _picture(self, blob: Blob) -> np.ndarray:
        return np.frombuffer(bytearray(self._read(blob)), np.uint8).reshape(blob.shape or -1)

    def _read(self, blob: Blob) -> bytes:
        with open(self._blobs, "rb") as file:
            file.seek(blob.offset)
            try:
                return zstandard.ZstdDecompressor().decompress(file.read(blob.bytes))
            except zstandard.ZstdError as error:
                raise ValueError(f"{self._blobs} is damaged at step {self.index}: {error}") from error


class _TaskHeader(BaseModel):
    name: str
    brief: str
    variant: int
    category: str
    mode: str
    modality: str


class Trajectory:
    """One recorded episode. Its files are read at first need.

    Attributes:
        folder: Where it lies.
        header: `episode.json`: the task, the seed, the env's settings and the versions.
        about: The task's `name`, `brief`, `variant`, `category`, `mode` and `modality`.

    Raises:
        ValueError: If the folder holds no episode, a damaged one, or one of a later release.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        path = self.folder / layout.HEADER
        self.header = read_json(path)
        version = self.header.get("version")
        if self.header.get("format") != layout.FORMAT or not isinstance(version, int):
            raise ValueError(f"{path} is not the header of a bw-gym trajectory.")
        if version > layout.VERSION:
            raise ValueError(f"{path} has version {version}. Upgrade bw-gym to read it.")
        try:
            self.about = _TaskHeader.model_validate(self.header.get("task"))
        except ValidationError as error:
            raise ValueError(f"{path} is damaged: {error}") from error

    @property
    def id(self) -> str:
        """Its folder's name, which sorts by the time at which it started."""
        return self.folder.name

    @lazy
    def task(self) -> Task:
        """Its task. That has its program checks if the family that made it is known here, and unchanged."""
        return from_record(self.header["task"], self.input_file)

    def input_file(self, digest: str) -> Path:
        """Where the log keeps a file that the header names."""
        if not re.fullmatch(r"[0-9a-f]{64}", digest):
            raise ValueError(f"{self.folder / layout.HEADER} is damaged: {digest!r} is not a SHA-256.")
        return self.folder.resolve().parent / layout.FILES / digest

    @lazy
    def steps(self) -> list[Step]:
        """The reset, then every finished step."""
        path = self.folder / layout.STEPS
        *lines, last = path.read_bytes().split(b"\n")
        steps: list[Step] = []
        for number, line in enumerate([*lines, last], 1):
            try:
                if line.strip():
                    step = Step.model_validate(json.loads(line))
                    step._blobs, step._before = (
                        self.folder / layout.BLOBS,
                        steps[-1].scene_blob if steps else None,
                    )
                    steps.append(step)
            except (ValueError, RecursionError) as error:
                if number <= len(lines):  # Only a line without its end can have been cut short by a kill.
                    raise ValueError(f"Line {number} of {path} is damaged: {error}") from error
        return steps

    @property
    def actions(self) -> list[Step]:
        """The steps after the reset."""
        return self.steps[1:]

    @lazy
    def result(self) -> Mapping[str, Any]:
        """`result.json`: `grade`, or why it is `unscored`. Empty if the episode did not end."""
        path = self.folder / layout.RESULT
        return read_json(path) if path.exists() else {}

    @property
    def status(self) -> Literal["scored", "unscored", "unfinished"]:
        """How it ended."""
        return "scored" if self.grade else "unscored" if self.result else "unfinished"

    @lazy
    def grade(self) -> Grade | None:
        """The grade that its reward came from."""
        try:
            return Grade(**self.result["grade"]) if self.result.get("grade") else None
        except TypeError as error:
            raise ValueError(f"{self.folder / layout.RESULT} is damaged: {error}") from error

    @property
    def output_tokens(self) -> int:
        """The tokens that a model wrote, where one was noted."""
        return sum(step.usage.get("output_tokens", 0) for step in self.steps)

    @property
    def has_evidence(self) -> bool:
        """Whether it got as far as being judged."""
        return bool(self.result) and (self.folder / layout.EVIDENCE).is_dir()

    def evidence(self, **options: Any) -> Evidence:
        """Opens its stored evidence for any judge. The options are those of `Evidence.open`."""
        return Evidence.open(self.folder / layout.EVIDENCE, task=self.task, **options)


def read_log(log_dir: str | os.PathLike[str]) -> Iterator[Trajectory]:
    """Yields the episodes in a folder and its subfolders, oldest first. An episode's own folder works too.

    Raises:
        ValueError: If there is none.
    """
    return map(Trajectory, episode_folders(log_dir))


def read_json(path: Path) -> dict[str, Any]:
    """Reads a JSON object, or raises a `ValueError` that names the file."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"{path} cannot be read: {error}") from error
    if not isinstance(value, dict):
        raise ValueError(f"{path} does not hold a JSON object.")
    return value


def episode_folders(log_dir: str | os.PathLike[str]) -> list[Path]:
    """The folders that `read_log` reads."""
    found = []
    for folder, inside, files in os.walk(log_dir):
        if layout.STEPS in files:
            inside.clear()  # What a policy delivered is not searched.
            if layout.HEADER in files:
                found.append(Path(folder).resolve())
    if not found:
        raise ValueError(f"There are no episodes in {log_dir}. Record some with log_dir= or --log-dir.")
    return sorted(found, key=lambda folder: folder.name)
