"""Finds a task: a family by name, a task of a dataset, or a user's folder."""

import difflib
import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from bw_envs.families import BUILT_IN
from bw_envs.task import Task

Split = Literal["train", "test"]
TaskName = str | os.PathLike[str] | Task


@dataclass(frozen=True)
class Family:
    """Tasks without end, one for each variant number.

    Attributes:
        make: Returns the task for a variant, the same one each time.
        split: Whether the family is for training, or held out.
    """

    name: str
    make: Callable[[int], Task]
    split: Split = "train"


def _built_in(name: str) -> Callable[[int], Task]:
    def make(variant: int) -> Task:
        from bw_envs.draft import from_draft

        return from_draft(name, importlib.import_module(f"bw_envs.families.{name}").draw)(variant)

    return make


_families = {name: Family(name, _built_in(name), split) for name, split in BUILT_IN.items()}
_in_use: WeakValueDictionary[tuple[Family, int], Task] = WeakValueDictionary()


def register_family(name: str, make: Callable[[int], Task], *, split: Split = "train") -> None:
    """Makes `task=name` work in this process. Registering a name again replaces a user's earlier family."""
    if name in BUILT_IN:
        raise ValueError(f"{name!r} is a built-in family. Choose another name.")
    _check_split(split)
    _families[name] = Family(name, make, split)


def families() -> dict[str, Family]:
    """The built-in and the registered families, by name."""
    return dict(_families)


def list_tasks(split: Split | None = None, dataset: str | os.PathLike[str] | None = None) -> list[str]:
    """The names of all families, or of those in the "train" or the "test" split; or the ids in a dataset."""
    if split is not None:
        _check_split(split)
    if dataset is not None:
        from bw_envs.dataset import open_dataset

        if split:
            raise ValueError("A dataset is not split. Ask for a split or for a dataset.")
        return open_dataset(dataset).ids
    return [name for name, family in _families.items() if split in (None, family.split)]


def load_task(task: TaskName, variant: int = 0, dataset: str | os.PathLike[str] | None = None) -> Task:
    """Returns a task.

    Args:
        task: A family's name, a task's id in `dataset`, a task's folder, or a `Task`.
        variant: Which of a family's tasks.
        dataset: A folder in the benchmark's flat or Harbor layout.

    Raises:
        ValueError: If there is no such task, or its files are wrong.
    """
    if isinstance(task, Task):
        return task
    if not isinstance(task, str | os.PathLike):
        raise ValueError(f"A task is a name, a folder or a bw_envs.Task, not {task!r}")
    if dataset is not None:
        from bw_envs.dataset import open_dataset

        found = open_dataset(dataset)
        if str(task) in found or not (task in _families or os.path.isdir(task)):
            return found.task(str(task))
    if task in _families:
        return _variant(_families[str(task)], variant)
    if (folder := Path(task).expanduser()).is_dir() and str(task):
        from bw_envs.own import TaskFolder

        return TaskFolder.read(folder).task()
    if isinstance(task, os.PathLike) or os.sep in task:
        raise ValueError(f"There is no task folder {task}.")
    close = difflib.get_close_matches(str(task).lower(), _families, 1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The families are {', '.join(_families)}."
    raise ValueError(f"Unknown task {str(task)!r}. {hint} A benchmark task needs dataset=DIR.")


@lru_cache(maxsize=8)
def _variant(family: Family, variant: int) -> Task:
    """A task keeps its target, which takes megabytes. So only the latest stay, and those that are in use."""
    return _in_use.get((family, variant)) or _in_use.setdefault((family, variant), family.make(variant))


def _check_split(split: str) -> None:
    if split not in ("train", "test"):
        raise ValueError(f"The split is 'train' or 'test', not {split!r}")
