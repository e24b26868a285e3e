"""The benchmark's tasks, from its flat layout or its Harbor layout."""

import difflib
import os
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from bw_envs.documents import Document, check_pictures, modality_of, read_data
from bw_envs.rubric import Rubric
from bw_envs.task import Task
from bw_reward import Inputs
from bw_reward.models.replies import Words
from bw_reward.store import sha256

# Real agents average up to 194 calls on a task, and render 4K stills and videos within one.
MAX_STEPS = 500
STEP_TIMEOUT = 3600.0

_HARBOR = ("tests/dataset", "*/tests/dataset", "tasks/*/tests/dataset")


def _within(path: str) -> str:
    if PurePosixPath(path).is_absolute() or ".." in path.split("/") or "\\" in path or "\0" in path:
        raise ValueError("it must be a relative path within the dataset, with forward slashes")
    return path


_Relative = Annotated[Words, AfterValidator(_within)]


class _Resource(Document):
    path: _Relative
    task_relative_path: _Relative | None = None
    sha256: str | None = None


class _Record(Document):
    task_id: str = Field(pattern=r"^\w[\w.-]{0,99}$")
    query: Words
    rubric_file: _Relative | None = None
    rubric_count: int | None = None
    attachments: list[_Resource] = Field(default_factory=list)
    reference_images: list[_Resource] = Field(default_factory=list)
    reference_videos: list[_Resource] = Field(default_factory=list)
    rubric_reference_images: list[_Resource] = Field(default_factory=list)
    metadata: Any = None


class Dataset:
    """A folder of tasks.

    Raises:
        ValueError: If it is in neither layout, or its index is wrong.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._records: dict[str, tuple[Path, _Record]] = {}
        self._tasks: dict[str, Task] = {}
        found = _records_in(folder) or [
            each for pattern in _HARBOR for root in sorted(folder.glob(pattern)) for each in _records_in(root)
        ]
        if not found:
            raise ValueError(
                f"{folder} is not a dataset: it has no task in dataset.jsonl, tasks/ID/task.json or ID/tests/dataset."
            )
        for root, record in found:
            if self._records.setdefault(record.task_id.lower(), (root, record))[1] is not record:
                raise ValueError(f"{folder} holds the task {record.task_id} twice.")

    @property
    def ids(self) -> list[str]:
        """The ids of its tasks, in order."""
        return sorted(record.task_id for _, record in self._records.values())

    def __contains__(self, task_id: str) -> bool:
        return task_id.strip().lower() in self._records

    def task(self, task_id: str) -> Task:
        """One task. Its files are checked when they are first needed."""
        if (key := task_id.strip().lower()) not in self._records:
            close = difflib.get_close_matches(key, self.ids, 1) or self.ids
            raise ValueError(
                f"{self.folder} has no task {task_id!r}. Its {len(self.ids)} include {close[0]!r}."
            )
        if key not in self._tasks:
            self._tasks[key] = _task(*self._records[key])
        return self._tasks[key]


def open_dataset(folder: str | os.PathLike[str]) -> Dataset:
    """A dataset, which a process reads once."""
    return _opened(Path(folder).expanduser().resolve())


_opened = lru_cache(maxsize=8)(Dataset)


def _records_in(root: Path) -> list[tuple[Path, _Record]]:
    if (index := root / "dataset.jsonl").exists():
        rows = enumerate(read_data(index), 1)
        return [(root, _Record.checked(row, f"{index}, task {number}")) for number, row in rows]
    return [(root, _Record.checked(read_data(path), path)) for path in sorted(root.glob("tasks/*/task.json"))]


def _task(root: Path, record: _Record) -> Task:
    rubric = root / (record.rubric_file or f"tasks/{record.task_id}/rubric.json")
    criteria = Rubric.read(rubric).criteria
    if record.rubric_count not in (None, len(criteria)):
        raise ValueError(f"{rubric} has {len(criteria)} criteria, but its task says {record.rubric_count}.")
    shown = [*record.reference_images, *record.reference_videos]
    references = tuple(_name(record, each) for each in shown)
    metadata = record.metadata if isinstance(record.metadata, dict) else {}

    def checked(resources: list[_Resource]) -> dict[str, Path]:
        for each in resources:
            path = root / each.path
            if not path.is_file() or (each.sha256 and sha256(path) != each.sha256.strip().lower()):
                raise ValueError(f"{path} is missing or does not match its SHA-256. Download it again.")
            if path.samefile(rubric):
                raise ValueError(f"Task {record.task_id} lists its own rubric as an input.")
        return {_name(record, each): root / each.path for each in resources}

    def load_inputs() -> Inputs:
        files, hidden = checked([*shown, *record.attachments]), checked(record.rubric_reference_images)
        check_pictures({name: files[name] for name in references} | hidden)
        start = str(metadata.get("start_file"))
        return Inputs(files, references, start if start in files else None, hidden)

    return Task(
        name=record.task_id,
        brief=record.query,
        criteria=criteria,
        load_inputs=load_inputs,
        category=str(metadata.get("category") or ""),
        mode=metadata["mode"] if metadata.get("mode") in ("reconstruct", "modify") else "design",
        modality=modality_of(references),
        max_steps=MAX_STEPS,
        step_timeout=STEP_TIMEOUT,
        auto_submit=False,
    )


def _name(record: _Record, resource: _Resource) -> str:
    return resource.task_relative_path or resource.path.removeprefix(f"tasks/{record.task_id}/")
