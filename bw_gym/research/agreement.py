"""How far two judges, or a judge and labels, agree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from bw_gym.research.cases import Case
from bw_reward import DIMENSIONS, Grade

Values = Mapping[str, float]
"""One side's view of one case: 0 or 1 by criterion, ratings by dimension, and "score"."""


@dataclass(frozen=True)
class Side:
    """A judge's first grade of each case, or a file's labels, with any reasons given."""

    name: str
    values: Mapping[str, Values]
    reasons: Mapping[str, Mapping[str, str]]

    @staticmethod
    def of(cases: Sequence[Case], label: str) -> "Side":
        """Reads a judge's grades, or raises `ValueError` if it has none."""
        first = {case.id: grades[0] for case in cases if (grades := case.grades(label))}
        if not first:
            known = sorted(set().union(*(case.labels() for case in cases)))
            raise ValueError(
                f"Nothing was graded by {label!r}. There are {known}; `bw-gym rescore` adds more."
            )
        reasons = {
            name: {c["id"]: c["evidence"] for c in each.criteria} | each.reasons
            for name, each in first.items()
        }
        return Side(label, {name: _values(each) for name, each in first.items()}, reasons)


def kappa(one: Sequence[float], two: Sequence[float]) -> float | None:
    """Cohen's kappa with quadratic weights, which for verdicts is the plain one. None where it is undefined."""
    a, b = np.asarray(one, float), np.asarray(two, float)
    by_chance = a.var() + b.var() + (a.mean() - b.mean()) ** 2
    return float(1 - np.mean((a - b) ** 2) / by_chance) if by_chance > 1e-12 else None


def spearman(one: Sequence[float], two: Sequence[float]) -> float | None:
    """The rank correlation, ties sharing their ranks. None if either side is constant."""
    ranks = []
    for values in (one, two):
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            return None
        ranks.append((np.cumsum(counts) - counts / 2)[places])
    return float(np.corrcoef(ranks[0], ranks[1])[0, 1])


def order_agreement(truth: float, guess: float) -> float:
    """1 if two differences have the same sign, 0 if not, and a half if the guess is a tie."""
    return 0.5 if guess == 0 else float(truth * guess > 0)


def agreement(cases: Sequence[Case], reference: Side, judge: Side) -> dict[str, Any]:
    """Compares a judge with a reference on what both have an opinion about. Returns JSON data."""
    paired: dict[str, list[tuple[float, float]]] = defaultdict(list)
    verdicts: dict[str, list[tuple[float, float]]] = defaultdict(list)
    problems = defaultdict(list)
    disagreements = []
    for case in cases:
        ours, theirs = reference.values.get(case.id, {}), judge.values.get(case.id, {})
        task = case.task["name"]
        for item in (item for item in ours if item in theirs):
            pair, rated = (ours[item], theirs[item]), item in ("score", *DIMENSIONS)
            (paired[item] if rated else verdicts[f"{task}: {item}"]).append(pair)
            if item == "score":
                problems[case.problem].append(pair)
            elif abs(pair[0] - pair[1]) >= (3 if rated else 1):
                why = [side.reasons.get(case.id, {}).get(item, "") for side in (reference, judge)]
                disagreements.append({"episode": case.id, "item": item, "values": list(pair), "reasons": why})
    if not paired and not verdicts:
        raise ValueError(f"{reference.name} and {judge.name} have no episode and item in common.")
    orders = [
        order_agreement(one[0] - two[0], one[1] - two[1])
        for scores in problems.values()
        for one, two in combinations(scores, 2)
        if one[0] != two[0]
    ]
    return {
        "reference": reference.name,
        "judge": judge.name,
        "verdicts": _figures([pair for pairs in verdicts.values() for pair in pairs]),
        "criteria": {name: _figures(pairs) for name, pairs in sorted(verdicts.items())},
        "dimensions": {name: _figures(paired[name]) for name in DIMENSIONS if name in paired},
        "score": _figures(paired.get("score", [])),
        "pairwise": {"pairs": len(orders), "accuracy": float(np.mean(orders)) if orders else None},
        "disagreements": disagreements,
    }


def conduct(cases: Sequence[Case], label: str) -> dict[str, Any]:
    """A judge's steadiness over repeats, its failures, and its mean cost per grade. Returns JSON data."""
    tries = [case.scorings(label) for case in cases]
    repeated = [grades for each in tries if len(grades := [t.grade for t in each if t.grade]) > 1]
    flips = [
        len({g.criteria[n]["passed"] for g in grades}) > 1
        for grades in repeated
        for n in range(len(grades[0].criteria))
    ]
    done = [(each.grade, each.seconds) for scorings in tries for each in scorings if each.grade]

    def mean(values: Sequence[Any]) -> float | None:
        return float(np.mean(values)) if len(values) else None

    return {
        "judge": label,
        "grades": len(done),
        "unscored": sum(map(len, tries)) - len(done),
        "repeat_variance": mean([np.var([each.score for each in grades], ddof=1) for grades in repeated]),
        "verdicts_that_flip": mean(flips),
        "seconds": mean([seconds for _, seconds in done if seconds is not None]),
        **{
            name: mean([g.details.get(name, 0) for g, _ in done])
            for name in ("requests", "prompt_tokens", "completion_tokens")
        },
    }


def _values(grade: Grade) -> Values:
    return (
        {each["id"]: float(each["passed"]) for each in grade.criteria}
        | grade.dimensions
        | {"score": grade.score}
    )


def _figures(pairs: list[tuple[float, float]]) -> dict[str, Any]:
    if not pairs:
        return {"count": 0, "equal": None, "mean_difference": None, "kappa": None, "spearman": None}
    one, two = zip(*pairs, strict=True)
    return {
        "count": len(pairs),
        "equal": float(np.mean(np.equal(one, two))),
        "mean_difference": float(np.mean(np.abs(np.subtract(one, two)))),
        "kappa": kappa(one, two),
        "spearman": spearman(one, two),
    }
