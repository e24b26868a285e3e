"""Preference pairs: from scores in a log, and from built-in solutions against their flaws."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bw_envs import load_task
from bw_gym.env import BlenderWorldEnv
from bw_gym.research.agreement import order_agreement
from bw_gym.research.cases import Case
from bw_gym.trajectories import read_log
from bw_gym.trajectories.reader import read_json
from bw_reward.store import json_bytes, write_whole

VERSION = 1
ORIGIN = "origin.json"

_MOST_PER_EPISODE = 8


@dataclass(frozen=True)
class Pair:
    """Two answers to one problem, of which the first is the better.

    Attributes:
        defect: The flaw that was built into the worse one, if its order is known by construction.
        breaks: The criterion that the flaw fails.
        scores: Both scores, if its order comes from a judge.
    """

    chosen: Case
    rejected: Case
    defect: str | None = None
    breaks: str | None = None
    scores: tuple[float, float] | None = None

    def as_row(self) -> dict[str, Any]:
        """One line of the exported file."""
        task = self.chosen.task
        row = {"version": VERSION, "task": task["name"], "prompt": task["brief"]}
        row |= {
            "order": "construction" if self.defect else "score",
            "defect": self.defect,
            "breaks": self.breaks,
        }
        for side, case, score in zip(
            ("chosen", "rejected"), (self.chosen, self.rejected), self.scores or (None, None), strict=True
        ):
            steps = episode.actions if (episode := case.trajectory) else []
            actions = [{"name": step.tool, "arguments": step.arguments} for step in steps if step.tool]
            row |= {side: json.dumps(actions, ensure_ascii=False), f"{side}_episode": case.id}
            row |= {f"{side}_score": score, f"{side}_evidence": str(case.folder.absolute())}
        return row


def missing_built_ins(
    log_dir: Path, tasks: Sequence[str], variants: int
) -> list[tuple[str, int, str | None]]:
    """The (task, variant, flaw or None for the solution) that a log does not hold yet."""
    recorded = read_log(log_dir) if any(log_dir.glob(f"*/{ORIGIN}")) else ()
    held = {
        (each.about.name, each.about.variant, read_json(each.folder / ORIGIN)["flaw"])
        for each in recorded
        if (each.folder / ORIGIN).exists()
    }
    wanted = [
        (name, n, flaw)
        for name in tasks
        for n in range(variants)
        for flaw in (None, *load_task(name, n).flawed)
    ]
    return [each for each in wanted if each not in held]


def play_built_in(log_dir: Path, name: str, variant: int, flaw: str | None, sandbox: bool = True) -> None:
    """Records a solution or a flaw, and notes which it is where no judge looks."""
    with BlenderWorldEnv(name, log_dir=log_dir, sandbox=sandbox) as env:
        assert isinstance(env, BlenderWorldEnv)
        env.reset(seed=variant)
        for action in env.task.flawed[flaw] if flaw else env.task.solution:
            env.step(action)
        assert env.episode.recorder
        origin = {"version": VERSION, "flaw": flaw, "breaks": flaw and env.task.breaks[flaw]}
        write_whole(env.episode.recorder.folder / ORIGIN, json_bytes(origin))


def find_pairs(cases: Sequence[Case], label: str, margin: float) -> Iterator[Pair]:
    """Pairs each flaw with its solution, and other episodes of one problem whose scores differ by `margin`.

    An episode is the better one in at most eight pairs, so that a large group does not give its square.
    """
    problems = defaultdict(list)
    for case in cases:
        problems[case.problem].append(case)
    for group in problems.values():
        origins = {case: read_json(path) for case in group if (path := case.folder.parent / ORIGIN).exists()}
        for solution in [case for case, origin in origins.items() if not origin["flaw"]][:1]:
            yield from (
                Pair(solution, case, o["flaw"], o["breaks"]) for case, o in origins.items() if o["flaw"]
            )
        scores = {
            case: score
            for case in group
            if case not in origins and (score := _score(case, label)) is not None
        }
        ranked = sorted(scores, key=scores.__getitem__)
        values = [scores[case] for case in ranked]
        for case in ranked:
            worse = min(
                np.searchsorted(values, scores[case] - margin, "right"), np.searchsorted(values, scores[case])
            )
            for other in ranked[: worse : worse // _MOST_PER_EPISODE + 1]:
                yield Pair(case, other, scores=(scores[case], scores[other]))


def accuracy_by_defect(pairs: Sequence[Pair], label: str) -> dict[str, tuple[int, float]]:
    """For each defect, and for "all": the pairs that a judge scored, and the share that it ordered rightly."""
    marks = defaultdict(list)
    for pair in pairs:
        better, worse = _score(pair.chosen, label), _score(pair.rejected, label)
        if pair.defect and better is not None and worse is not None:
            marks[pair.defect].append(order_agreement(1, better - worse))
    marks = defaultdict(list, sorted(marks.items()), all=[mark for each in marks.values() for mark in each])
    return {defect: (len(each), float(np.mean(each))) for defect, each in marks.items() if each}


def _score(case: Case, label: str) -> float | None:
    return float(np.mean([each.score for each in grades])) if (grades := case.grades(label)) else None
