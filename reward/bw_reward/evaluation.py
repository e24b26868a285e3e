"""Scores a folder of submissions, in parallel, so that a run that is killed can be resumed."""

import contextlib
import json
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from blender_server import workspace
from bw_reward import archive, results
from bw_reward.assignment import Assignment
from bw_reward.errors import JudgeError, UnusableSubmission
from bw_reward.evidence import Evidence
from bw_reward.files import hashes, list_files
from bw_reward.folder import MANIFEST, describe_task
from bw_reward.grading import Grade, grade, unusable_grade
from bw_reward.judge import Judge
from bw_reward.profiles import PROFILES, VIEW_COUNT, check_settings
from bw_reward.results import Result
from bw_reward.store import digest, json_bytes, sha256, write_whole


@dataclass(frozen=True)
class Entry:
    """A task to score.

    Attributes:
        modality: "text", "image" or "video".
        source: Its submission, a ZIP or a folder; None if there is none.
    """

    task: Assignment
    modality: str
    source: Path | None

    def fingerprint(self) -> str:
        """Changes whenever the task or the submission does."""
        source = self.source and (
            hashes(list_files(self.source)) if self.source.is_dir() else sha256(self.source)
        )
        return digest([describe_task(self.task), source])[:16]

    @contextlib.contextmanager
    def unpacked(self, scratch: Path) -> Iterator[Path]:
        """The submission as a folder, which for a ZIP lies in `scratch` for the while."""
        if self.source is None:
            raise UnusableSubmission(f"There is no submission {self.task.name}.zip.")
        if self.source.is_dir():
            yield self.source
            return
        workspace.remove(scratch)
        try:
            archive.unpack(self.source, self.task.name, scratch)
            yield scratch
        finally:
            workspace.remove(scratch)


def find_submissions(folder: Path, task_ids: Sequence[str]) -> dict[str, Path]:
    """Each task's `ID.zip`, or its folder `ID` or `ID/exports`, in any letter case.

    Raises:
        ValueError: If a task has two, or no task has any.
    """
    if not folder.is_dir():
        raise ValueError(f"There is no folder of submissions at {folder}.")
    ids = {name.lower(): name for name in task_ids}
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name = path.name.lower()
        if task_id := ids.get(name if path.is_dir() else name[:-4] if name.endswith(".zip") else ""):
            if task_id in found:
                raise ValueError(f"{task_id} has two submissions, {found[task_id]} and {path}. Remove one.")
            nested = (path / "exports").is_dir() and not (path / archive.BLEND).exists()
            found[task_id] = path / "exports" if nested else path
    if not found:
        raise ValueError(f"{folder} holds no submission for these tasks, such as {task_ids[0]}.zip.")
    return found


class Evaluation:
    """One run, in one output folder.

    Args:
        entries: All tasks that count, with or without a submission.
        output: The folder for results and evidence.
        judge: The judge.
        profile: The evidence's profile.
        **options: `device`, `limits`, `sandbox` and `threads`, as `Evidence` takes them.
    """

    def __init__(
        self, entries: Sequence[Entry], output: Path, judge: Judge, profile: str, **options: Any
    ) -> None:
        check_settings(profile, options.get("device", "cpu"))
        self.entries = entries
        self.output = output
        self.judge = judge
        self.profile = profile
        self._options = options

    def run(self, workers: int, resume: bool, on_result: Callable[[Result], None]) -> dict[str, Any]:
        """Scores each task that has no result yet, and returns the summary.

        Raises:
            ValueError: If the set-up is wrong, or the output folder is in use or holds another run.
        """
        for entry in self.entries:
            self.judge.accept(entry.task)
            entry.task.inputs  # noqa: B018  (A damaged dataset stops the run before anything is paid.)
        plan = {"version": results.VERSION, "judge": self.judge.settings, "profile": self.profile}
        plan["tasks"] = [entry.task.name for entry in self.entries]
        with results.claimed(self.output, plan, resume), ThreadPool(workers) as pool:
            found = {
                e.task.name: results.without_score(e.task.name, e.modality, "pending") for e in self.entries
            }
            summary = results.write_summary(self.output, list(found.values()), self.judge.name, self.profile)
            for result in pool.imap_unordered(self._result, self.entries):
                found[result["task_id"]] = result
                summary = results.write_summary(
                    self.output, list(found.values()), self.judge.name, self.profile
                )
                on_result(result)
        return summary

    def estimate(self) -> dict[str, Any]:
        """What a run would take. It checks each submission, renders one preview, and calls no model."""
        profile, unusable, seconds = PROFILES[self.profile], {}, None
        waiting = [entry for entry in self.entries if not self._stored(entry, entry.fingerprint())]
        for entry in waiting:
            try:
                with (
                    tempfile.TemporaryDirectory() as scratch,
                    entry.unpacked(Path(scratch, "files")) as folder,
                ):
                    if not (folder / archive.BLEND).is_file():
                        raise UnusableSubmission(f"The submission has no {archive.BLEND}.")
                    if seconds is None:
                        with Evidence(folder, entry.task, profile=self.profile, **self._options) as evidence:
                            seconds = evidence.studio.estimate()
            except UnusableSubmission as error:
                unusable[entry.task.name] = str(error)
        usable = [entry.task for entry in waiting if entry.task.name not in unusable]
        calls = [self.judge.count_calls(task, profile.guided) for task in usable]
        return {
            "done": len(self.entries) - len(waiting),
            "to_score": len(usable),
            "unusable": unusable,
            "render_seconds": (seconds or 0) * VIEW_COUNT * len(usable),
            "model_calls": [sum(each[0] for each in calls), sum(each[1] for each in calls)],
        }

    def _home(self, entry: Entry) -> Path:
        return self.output / "tasks" / entry.task.name

    def _stored(self, entry: Entry, fingerprint: str) -> Result | None:
        with contextlib.suppress(FileNotFoundError, ValueError):
            result = json.loads((self._home(entry) / "result.json").read_bytes())
            if result["status"] in results.FINAL and result["fingerprint"] == fingerprint:
                return result
        return None

    def _result(self, entry: Entry) -> Result:
        name, began, fingerprint = entry.task.name, time.perf_counter(), None
        try:
            if stored := self._stored(entry, fingerprint := entry.fingerprint()):
                return stored
            result = results.from_grade(name, entry.modality, self._grade(entry, f"evidence-{fingerprint}"))
        except (JudgeError, OSError, ValueError) as error:
            reason = error.reason if isinstance(error, JudgeError) else str(error)
            result = results.without_score(name, entry.modality, "unscored", reason)
        result |= {"fingerprint": fingerprint, "seconds": round(time.perf_counter() - began, 3)}
        write_whole(self._home(entry) / "result.json", json_bytes(result))
        return result

    def _grade(self, entry: Entry, name: str) -> Grade:
        folder = self._home(entry) / name
        try:
            if (folder / MANIFEST).exists():
                evidence = Evidence.open(folder, task=entry.task, profile=self.profile, **self._options)
            else:
                with entry.unpacked(self._home(entry) / ".unpacked") as files:
                    evidence = Evidence(
                        files, entry.task, folder=folder, profile=self.profile, **self._options
                    )
        except UnusableSubmission as error:
            return unusable_grade(entry.task.criteria, str(error), self.judge.name, self.profile)
        with evidence:
            return grade(evidence, self.judge)
