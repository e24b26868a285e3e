"""Figures over many episodes: scores, what the failures cost, and the difference between two runs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bw_gym.analysis.defect import Defect
from bw_gym.trajectories import Trajectory

_RESAMPLES = 2000
NOTHING_FOUND = "(no defect found)"


@dataclass(frozen=True)
class Outcome:
    """The little that is kept of each episode while a run is summed up.

    Attributes:
        score: None unless the episode was scored.
        failed: The points that each failed criterion cost.
    """

    id: str
    task: str
    variant: int
    category: str
    status: str
    judge: str
    score: float | None
    perfect: bool
    tool_calls: int
    failed: dict[str, float]
    defects: list[Defect]

    @staticmethod
    def of(trajectory: Trajectory, defects: list[Defect]) -> "Outcome":
        """Sums up an episode."""
        grade, about = trajectory.grade, trajectory.about
        criteria = grade.criteria if grade else []
        total = sum(each["weight"] for each in criteria)
        return Outcome(
            trajectory.id,
            about.name,
            about.variant,
            about.category or "(none)",
            trajectory.status,
            f"{grade.judge}, {grade.profile}" if grade else "",
            grade.score if grade else None,
            bool(grade and grade.perfect),
            len(trajectory.actions),
            {each["id"]: 50 * each["weight"] / total for each in criteria if not each["passed"]},
            defects,
        )

    @property
    def kinds(self) -> list[str]:
        """The kinds of its defects."""
        return sorted({defect.kind for defect in self.defects})


@dataclass(frozen=True)
class Estimate:
    """A mean and its 95% bootstrap interval, which needs two values at least."""

    mean: float
    low: float | None
    high: float | None
    count: int

    @staticmethod
    def of(values: Sequence[float], less: Sequence[float] = (0.0,)) -> "Estimate":
        """The mean of the values, less that of other, independent ones."""
        mean = float(np.mean(values) - np.mean(less))
        if len(values) < 2:
            return Estimate(mean, None, None, len(values))
        low, high = np.quantile(
            _resampled_means(values, 0) - _resampled_means(less, 1), (0.025, 0.975)
        ).tolist()
        return Estimate(mean, low, high, len(values))

    def __str__(self) -> str:
        return f"{self.mean:.1f}" + ("" if self.low is None else f" [{self.low:.1f}, {self.high:.1f}]")


def scored(outcomes: Iterable[Outcome]) -> list[tuple[Outcome, float]]:
    """Those with a score. An unscored or unfinished episode is left out of every mean, never counted as 0."""
    return [(each, each.score) for each in outcomes if each.score is not None]


def scores_by(outcomes: Iterable[Outcome], field: str) -> dict[str, Estimate]:
    """The mean score for each `task` or `category`."""
    groups = defaultdict(list)
    for outcome, score in scored(outcomes):
        groups[getattr(outcome, field)].append(score)
    return {name: Estimate.of(values) for name, values in sorted(groups.items())}


def costs(outcomes: Iterable[Outcome], of: str) -> list[tuple[str, int, Estimate]]:
    """Each of the "kinds" or "criteria" with its episodes and the points that it takes off the run's mean.

    A criterion costs its share of the rubric half. An episode's lost points are split evenly among the kinds
    of defect found in it, so that is a ranking, not a cause.
    """
    rows = scored(outcomes)
    lost = defaultdict(list)
    for outcome, score in rows:
        if of == "criteria":
            for criterion, points in outcome.failed.items():
                lost[f"{outcome.task}: {criterion}"].append(points)
        elif score < 100 or outcome.kinds:
            for kind in (kinds := outcome.kinds or [NOTHING_FOUND]):
                lost[kind].append((100 - score) / len(kinds))
    ranked = [
        (name, len(each), Estimate.of(each + [0.0] * (len(rows) - len(each)))) for name, each in lost.items()
    ]
    return sorted(ranked, key=lambda row: -row[2].mean)


def difference(base: Iterable[Outcome], other: Iterable[Outcome]) -> tuple[Estimate, bool] | None:
    """The other run's mean score less the base's, and whether it is paired: on problems that both have."""
    sides: list[dict[Any, list[float]]] = [defaultdict(list), defaultdict(list)]
    for side, outcomes in zip(sides, (base, other), strict=True):
        for outcome, score in scored(outcomes):
            side[outcome.task, outcome.variant].append(score)
    if not all(sides):
        return None
    shared = [problem for problem in sides[0] if problem in sides[1]]
    if len(shared) >= max(2, max(map(len, sides)) / 2):
        return Estimate.of(
            [float(np.mean(sides[1][each]) - np.mean(sides[0][each])) for each in shared]
        ), True
    before, after = ([score for scores in side.values() for score in scores] for side in sides)
    return Estimate.of(after, less=before), False


def _resampled_means(values: Sequence[float], seed: int) -> np.ndarray:
    # Drawing how often each distinct value comes up costs the same however many episodes there are.
    distinct, counts = np.unique(np.round(values, 2), return_counts=True)
    return (
        np.random.default_rng(seed).multinomial(len(values), counts / len(values), _RESAMPLES)
        @ distinct
        / len(values)
    )
