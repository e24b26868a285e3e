"""An evaluation's results, in the benchmark's files: `result.json`, `results.csv` and `summary.json`."""

import contextlib
import csv
import fcntl
import io
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from bw_reward.grading import Grade
from bw_reward.store import json_bytes, write_whole

Result = dict[str, Any]

VERSION = 1
COLUMNS = (
    "task_id",
    "modality",
    "ok",
    "score",
    "rubric_score",
    "dimension_score",
    "error",
    "perfect",
    "status",
)
GROUPS = {"overall": ("text", "image", "video"), "text": ("text",), "multimodal": ("image", "video")}
FINAL = ("scored", "failed")


@contextlib.contextmanager
def claimed(
    output: Path, plan: dict[str, Any], resume: bool, same: Sequence[str] = ("version", "judge", "profile")
) -> Iterator[None]:
    """Holds an output folder for one run, and writes its `plan.json`.

    Raises:
        ValueError: If the folder is in use or holds other files; or if it holds a run, and this one does not
            `resume` it with the `same` settings.
    """
    output.mkdir(parents=True, exist_ok=True)
    descriptor, path = os.open(output, os.O_RDONLY), output / "plan.json"
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"Another run is writing to {output}.") from None
        if path.exists():
            if not resume:
                raise ValueError(f"{output} holds a run. Pass --resume, or name a new folder.")
            earlier = json.loads(path.read_bytes())
            for name in same:
                if earlier.get(name) != plan[name]:
                    raise ValueError(
                        f"{output} was begun with the {name} {earlier.get(name)}, not {plan[name]}."
                    )
        elif any(not each.name.startswith(".") for each in output.iterdir()):
            raise ValueError(f"{output} is not empty, and holds no run. Name a new folder.")
        write_whole(path, json_bytes(plan))
        yield
    finally:
        os.close(descriptor)


def without_score(task_id: str, modality: str, status: str, error: str | None = None) -> Result:
    """The result of a task that is "pending", or "unscored" because judging it failed."""
    known = {"task_id": task_id, "modality": modality, "ok": False, "error": error, "status": status}
    return dict.fromkeys(COLUMNS) | known | {"version": VERSION}


def from_grade(task_id: str, modality: str, grade: Grade) -> Result:
    """The result of a task that is "scored", or has "failed" with a 0 for want of a usable submission."""
    result = without_score(task_id, modality, "failed" if grade.unusable else "scored", grade.unusable)
    if not grade.unusable:
        result |= {"ok": True, "rubric_score": grade.rubric, "dimension_score": grade.dimension}
    return result | {"score": grade.score, "perfect": grade.perfect, "grade": grade.to_dict()}


def write_summary(output: Path, results: Sequence[Result], judge: str, profile: str) -> dict[str, Any]:
    """Writes `summary.json` and `results.csv`, and returns the summary."""
    rows = [{name: result[name] for name in COLUMNS} for result in results]
    summary = {"version": VERSION, "judge": judge, "profile": profile}
    summary |= {"complete": all(row["status"] in FINAL for row in rows)}
    summary |= {
        name: _totals([row for row in rows if row["modality"] in kinds]) for name, kinds in GROUPS.items()
    }
    summary |= {"results": rows}
    table = io.StringIO()
    csv.writer(table).writerows([COLUMNS, *([_cell(value) for value in row.values()] for row in rows)])
    write_whole(output / "results.csv", table.getvalue().encode(errors="replace"))
    write_whole(output / "summary.json", json_bytes(summary))
    return summary


def _totals(rows: list[Result]) -> dict[str, Any]:
    """A mean is null until every task of the group has its score, since a missing one is not a 0."""
    completed = sum(row["status"] in FINAL for row in rows)

    def mean(name: str, scale: int = 1) -> float | None:
        return fmean(scale * (row[name] or 0) for row in rows) if rows and completed == len(rows) else None

    return {
        "task_count": len(rows),
        "completed": completed,
        "succeeded": sum(row["ok"] for row in rows),
        "mean_score": mean("score"),
        "mean_rubric_score": mean("rubric_score"),
        "mean_dimension_score": mean("dimension_score"),
        "perfect_rate": mean("perfect", 100),
    }


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return (
        f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
    )
