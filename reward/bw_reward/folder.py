"""The evidence folder: a submission and its task, copied so that any judge can read them later."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from blender_server import workspace
from bw_reward.assignment import Assignment, Criterion, Inputs
from bw_reward.files import hashes, list_files
from bw_reward.store import Store, json_bytes, sha256

FORMAT = "bw-gym-evidence"
VERSION = 1
MANIFEST = "evidence.json"
SUBMISSION = "submission"


def describe_task(task: Assignment) -> dict[str, Any]:
    """All of a task that is data, with its files as hashes."""
    inputs = task.inputs
    return {
        "name": task.name,
        "brief": task.brief,
        "criteria": [each.to_dict() for each in task.criteria],
        "inputs": hashes(inputs.files),
        "judge_only": hashes(inputs.judge_only),
        "references": list(inputs.references),
        "start": inputs.start,
    }


def create(folder: Path, submission: Path, task: Assignment, profile: str) -> None:
    """Fills a folder, unless it already holds this very submission and task.

    Raises:
        ValueError: If it holds other evidence, or lies within the submission.
    """
    if folder.resolve().is_relative_to(submission.resolve()):
        raise ValueError(f"The evidence folder {folder} cannot lie within the submission.")
    files = list_files(submission)
    wanted = {"task": describe_task(task), SUBMISSION: hashes(files)}
    store = Store(folder)
    with store.lock(MANIFEST):
        if not (folder / MANIFEST).exists():
            _copy(files, wanted[SUBMISSION], folder / SUBMISSION)
            _copy(task.inputs.files, wanted["task"]["inputs"], folder / "inputs")
            _copy(task.inputs.judge_only, wanted["task"]["judge_only"], folder / "judge_only")
            store.put(
                MANIFEST, json_bytes({"format": FORMAT, "version": VERSION, "profile": profile} | wanted)
            )
        elif not wanted.items() <= read_manifest(folder).items():
            raise ValueError(f"{folder} holds the evidence of another submission or task. Name a new folder.")


def read_manifest(folder: Path) -> dict[str, Any]:
    """Returns a folder's manifest, once its files are found to be as they were stored.

    Raises:
        ValueError: If it is not an evidence folder of this version, or has been changed.
    """
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (manifest["format"], manifest["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it is {manifest['format']} {manifest['version']}, not {FORMAT} {VERSION}")
        groups = {name: manifest["task"][name] for name in ("inputs", "judge_only")}
        for group, listed in (groups | {SUBMISSION: manifest[SUBMISSION]}).items():
            files = list_files(folder / group)
            for name, stored in listed.items():
                if name not in files or sha256(files[name]) != stored:
                    raise ValueError(f"{group}/{name} is missing or has been changed")
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{folder} cannot be read as an evidence folder: {error}.") from error
    return manifest


def stored_task(folder: Path, task: Mapping[str, Any]) -> Assignment:
    """The task of a manifest, without program checks."""
    inputs = Inputs(
        {name: folder / "inputs" / name for name in task["inputs"]},
        tuple(task["references"]),
        task["start"],
        {name: folder / "judge_only" / name for name in task["judge_only"]},
    )
    criteria = tuple(Criterion(**each) for each in task["criteria"])
    return Assignment(name=task["name"], brief=task["brief"], criteria=criteria, load_inputs=lambda: inputs)


def _copy(files: Mapping[str, bytes | Path], expected: dict[str, str], target: Path) -> None:
    if target.exists():
        if hashes(list_files(target)) != expected:
            raise ValueError(f"{target} already holds other files. Name a new evidence folder.")
    elif files:
        partial = target.with_name(f".{target.name}.partial")
        workspace.remove(partial)
        workspace.populate(partial, files)
        partial.rename(target)
