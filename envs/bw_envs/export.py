"""Writes tasks as a dataset in the benchmark's flat layout."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from blender_server import workspace
from bw_envs.rubric import to_items
from bw_envs.task import Task
from bw_reward import media
from bw_reward.files import hashes, list_files, size_of
from bw_reward.store import json_bytes, sha256

VERSION = 1
FIRST_ID = 1001  # Clear of the benchmark's own ids.
MAX_TASKS = 9999 - FIRST_ID + 1


def export(tasks: Iterable[tuple[Task, int]], folder: Path) -> list[str]:
    """Writes (task, variant) pairs into a new folder, which appears only once it is whole. Returns their ids.

    Raises:
        ValueError: If the folder exists and is not empty.
    """
    folder = folder.resolve()
    if folder.exists() and any(folder.iterdir()):
        raise ValueError(f"{folder} is not empty. Name a new folder.")
    partial = folder.with_name(f".{folder.name}.partial")
    workspace.remove(partial)
    try:
        written = [_write(partial, f"bw_{n}", *each) for n, each in enumerate(tasks, FIRST_ID)]
        lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record, _ in written)
        rubrics = json_bytes({"results": [rubric for _, rubric in written]})
        workspace.populate(partial, {"dataset.jsonl": lines.encode(), "rubrics.json": rubrics})
        listed = [{"path": name, "sha256": found} for name, found in hashes(list_files(partial)).items()]
        workspace.populate(partial, {"manifest.json": json_bytes({"version": VERSION, "files": listed})})
        sums = "".join(f"{found}  {name}\n" for name, found in hashes(list_files(partial)).items())
        workspace.populate(partial, {"SHA256SUMS": sums.encode()})
        partial.replace(folder)
    finally:
        workspace.remove(partial)
    return [record["task_id"] for record, _ in written]


def _write(root: Path, task_id: str, task: Task, variant: int) -> tuple[dict[str, Any], dict[str, Any]]:
    inputs, home = task.inputs, f"tasks/{task_id}"

    def resources(names: Iterable[str], hidden: bool = False) -> list[dict[str, Any]]:
        # Files keep their names, since briefs mention them.
        found = {
            f"supplemental/{n}" if hidden else n: (inputs.judge_only if hidden else inputs.files)[n]
            for n in names
        }
        workspace.populate(root / home, found)
        return [
            {
                "path": f"{home}/{name}",
                "task_relative_path": name,
                "bytes": size_of(each),
                "sha256": sha256(each),
            }
            for name, each in found.items()
        ]

    if taken := {"task.json", "rubric.json", "query.txt"} & inputs.files.keys():
        raise ValueError(f"Task {task.name}: an input cannot be exported under the name {min(taken)}.")
    videos = [name for name in inputs.references if media.is_video(name)]
    attachments = resources(name for name in inputs.files if name not in inputs.references)
    criteria = [replace(each, id=f"R{number:02}") for number, each in enumerate(task.criteria, 1)]
    rubric = {"task_id": task_id, "prompt": task.brief, "rubrics": to_items(criteria)}
    rubric["attachments"] = [{"file": each["task_relative_path"]} for each in attachments]
    record = {
        "task_id": task_id,
        "modality": task.modality,
        "query": task.brief,
        "query_file": f"{home}/query.txt",
        "rubric_file": f"{home}/rubric.json",
        "rubric_count": len(criteria),
        "rubric_prompt_matches_query": True,
        "attachments": attachments,
        "supplemental_attachments": [],
        "reference_images": resources(name for name in inputs.references if name not in videos),
        "reference_videos": resources(videos),
        "rubric_reference_images": resources(inputs.judge_only, hidden=True),
        "metadata": {
            "family": task.name,
            "variant": variant,
            "category": task.category,
            "mode": task.mode,
            "start_file": inputs.start,
        },
    }
    files = {
        "task.json": json_bytes(record),
        "rubric.json": json_bytes(rubric),
        "query.txt": task.brief.encode(),
    }
    workspace.populate(root / home, files)
    return record, rubric
