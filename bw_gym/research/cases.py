"""Stored evidence, and the grades that judges have given it, side by side."""

import hashlib
import itertools
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bw_gym.trajectories import Trajectory, layout
from bw_gym.trajectories.reader import read_json
from bw_reward import Evidence, Grade, Judge, JudgeError, grade
from bw_reward.folder import MANIFEST
from bw_reward.store import Store, digest, json_bytes

VERSION = 1
REWARD = "reward"
"""The label of the grade that an episode's reward came from."""


@dataclass(frozen=True)
class Scoring:
    """One judge's one try at one case.

    Attributes:
        grade: None if the judge failed.
        seconds: How long it took, where that is known.
    """

    grade: Grade | None
    seconds: float | None = None


@dataclass(frozen=True)
class Case:
    """An evidence folder, of a logged episode or of `bw-gym evaluate`."""

    folder: Path

    @property
    def id(self) -> str:
        """The episode's id, or the task's."""
        return self.folder.parent.name if self.folder.name == layout.EVIDENCE else self.folder.name

    @property
    def trajectory(self) -> Trajectory | None:
        """Its episode, if it has one."""
        return Trajectory(self.folder.parent) if (self.folder.parent / layout.HEADER).exists() else None

    @property
    def task(self) -> dict[str, Any]:
        """Its task's `name`, `brief`, `criteria` and `inputs`."""
        return read_json(self.folder / MANIFEST)["task"]

    @property
    def problem(self) -> str:
        """The same for all cases that answer the same brief with the same inputs."""
        task = self.task
        # A `.blend` holds addresses, so two builds of one start scene differ in their bytes.
        inputs = {name: "" if name == task["start"] else content for name, content in task["inputs"].items()}
        return digest([task["name"], task["brief"], inputs])

    def scorings(self, label: str) -> list[Scoring]:
        """Each try of the judge with this label."""
        if label == REWARD:
            return [Scoring(episode.grade)] if (episode := self.trajectory) and episode.result else []
        found = []
        for path in sorted((self.folder / layout.GRADES / _folder_name(label)).glob("*.json")):
            stored = read_json(path)
            try:
                if stored["version"] > VERSION:
                    raise ValueError(f"{path} has version {stored['version']}. Upgrade bw-gym to read it.")
                found.append(Scoring(stored["grade"] and Grade(**stored["grade"]), stored["seconds"]))
            except (LookupError, TypeError) as error:
                raise ValueError(f"{path} is damaged: {error!r}") from error
        return found

    def grades(self, label: str) -> list[Grade]:
        """Those of `scorings` that gave a grade."""
        return [each.grade for each in self.scorings(label) if each.grade]

    def labels(self) -> set[str]:
        """The labels of the judges that have tried it."""
        firsts = (self.folder / layout.GRADES).glob("*/0001.json")
        return {read_json(path)["label"] for path in firsts} | ({REWARD} if self.scorings(REWARD) else set())

    def rescore(self, judge: Judge, label: str, **options: Any) -> str | None:
        """Has a judge decide every criterion anew, and keeps the result. Returns why it failed, if it did.

        The options are those of `Evidence.open`.
        """
        episode = self.trajectory
        began = time.perf_counter()
        record: dict[str, Any] = {"version": VERSION, "label": label, "grade": None, "unscored": None}
        with episode.evidence(**options) if episode else Evidence.open(self.folder, **options) as evidence:
            try:
                record["grade"] = grade(evidence, judge, decide_all=True).to_dict()
            except JudgeError as error:
                record["unscored"] = error.reason
        record["seconds"] = round(time.perf_counter() - began, 3)
        store, home = Store(self.folder), f"{layout.GRADES}/{_folder_name(label)}"
        with store.lock(home):
            names = (f"{home}/{number:04}.json" for number in itertools.count(1))
            store.put(next(name for name in names if store.get(name) is None), json_bytes(record))
        return record["unscored"]


def find_cases(root: Path) -> list[Case]:
    """The evidence folders below a folder, or a `ValueError` if there is none."""
    found = []
    for folder, inside, files in os.walk(root):
        inside.sort()
        if MANIFEST in files:
            inside.clear()
            found.append(Case(Path(folder).resolve()))
    if not found:
        raise ValueError(
            f"There is no stored evidence in {root}. It takes a log, or the output of `evaluate`."
        )
    return found


def _folder_name(label: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', label)[:60]}-{hashlib.sha256(label.encode()).hexdigest()[:6]}"
