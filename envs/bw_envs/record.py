"""A task as JSON data, for snapshots and trajectories."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from bw_envs.registry import families, load_task
from bw_envs.task import Task
from bw_reward import Criterion, Inputs

_PLAIN = ("name", "brief", "category", "mode", "modality", "max_steps", "step_timeout", "auto_submit")


def to_record(task: Task, variant: int, store: Callable[[bytes | Path], Any]) -> dict[str, Any]:
    """Describes a task whole, but for its programs. `store` keeps a file and returns what stands for it."""
    inputs = task.inputs
    return {name: getattr(task, name) for name in _PLAIN} | {
        "variant": variant,
        "has_programs": any(criterion.check for criterion in task.criteria),
        "criteria": [criterion.to_dict() for criterion in task.criteria],
        "files": {name: store(content) for name, content in inputs.files.items()},
        "judge_only": {name: store(content) for name, content in inputs.judge_only.items()},
        "references": list(inputs.references),
        "start": inputs.start,
    }


def from_record(
    record: dict[str, Any], fetch: Callable[[Any], bytes | Path], known: Iterable[Task] = ()
) -> Task:
    """The inverse of `to_record`.

    Program checks cannot be stored. They come from the task with the same name, brief and criteria among
    `known` or the families. If there is none, the task has no checks, and only a model can judge it.
    """
    criteria = tuple(Criterion(**each) for each in record["criteria"])
    if record["has_programs"]:
        family = [load_task(record["name"], record["variant"])] if record["name"] in families() else []
        for task in (*known, *family):
            if (task.name, task.brief, task.criteria) == (record["name"], record["brief"], criteria):
                return task

    def load_inputs() -> Inputs:
        files, hidden = (
            {name: fetch(each) for name, each in record[key].items()} for key in ("files", "judge_only")
        )
        return Inputs(files, tuple(record["references"]), record["start"], hidden)

    return Task(**{name: record[name] for name in _PLAIN}, criteria=criteria, load_inputs=load_inputs)
