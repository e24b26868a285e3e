"""Runs a judge over evidence, checks its answer, and computes the score."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from blender_server.lazy import in_background
from bw_reward.assignment import Criterion
from bw_reward.errors import JudgeError, UnusableSubmission
from bw_reward.evidence import Evidence
from bw_reward.judge import Judge, Judgement, Rating, Verdict
from bw_reward.local.judge import LocalJudge
from bw_reward.registry import make_judge
from bw_reward.score import DIMENSIONS, composite


@dataclass(frozen=True)
class Grade:
    """A scored submission, as JSON data. Scores run from 0 to 100.

    Attributes:
        criteria: For each: `id`, `text`, `source`, `weight`, `passed`, `evidence` and `decided_by`.
        dimensions: The eight ratings, from 1 to 10; all 0 for an unusable submission.
        reasons: The reason for each rating.
        judge: The judge's name. A local score is not a benchmark score.
        profile: The evidence's profile.
        unusable: Why the submission scored 0 without being judged, or None.
        details: Whatever else the judge kept.
    """

    score: float
    rubric: float
    dimension: float
    perfect: bool
    criteria: list[dict[str, Any]]
    dimensions: dict[str, int]
    reasons: dict[str, str]
    judge: str
    profile: str
    unusable: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        """Returns it as plain data; `Grade(**data)` is the inverse."""
        return asdict(self)


def grade(evidence: Evidence, judge: str | Judge = "local", *, decide_all: bool | None = None) -> Grade:
    """Scores a submission.

    Args:
        evidence: The submission and its task.
        judge: A judge, or its name.
        decide_all: Whether the judge also decides criteria that have a program check. By default it is
            the judge's `decides_all`.

    Raises:
        JudgeError: If the judge or the machinery fails. That is never turned into a score.
        ValueError: If this judge cannot score this task.
    """
    judge = make_judge(judge)
    judge.accept(evidence.task)
    criteria = evidence.task.criteria
    everything = judge.decides_all if decide_all is None else decide_all
    try:
        load = evidence.task.load_target if isinstance(judge, LocalJudge) or not everything else None
        target = load and in_background(load)  # The task keeps it.
        evidence.scene  # noqa: B018  (An unusable file scores 0 before any model is paid.)
        if target:
            target.result()
        checked = [each for each in criteria if each.check and not everything]
        verdicts = [
            Verdict(c.id, (f := evidence.work.finding(c)).passed, f.evidence, "program") for c in checked
        ]
        asked = [each for each in criteria if each not in checked]
        judgement = judge.judge(evidence, asked)
        ratings = _validated(judgement, asked)
    except UnusableSubmission as error:
        return unusable_grade(criteria, str(error), judge.name, evidence.profile)
    except Exception as error:
        reason = error.reason if isinstance(error, JudgeError) else f"{type(error).__name__}: {error}."
        raise JudgeError(f"The {judge.name} judge gave no score. {reason}", evidence.submission) from error
    decided = {verdict.id: verdict for verdict in (*verdicts, *judgement.verdicts)}
    rows = [_row(each, decided[each.id], judge.name) for each in criteria]
    values = {name: int(rating.value) for name, rating in ratings.items()}
    return Grade(
        **asdict(composite([row["weight"] for row in rows], [row["passed"] for row in rows], values)),
        criteria=rows,
        dimensions=values,
        reasons={name: rating.reason for name, rating in ratings.items()},
        judge=judge.name,
        profile=evidence.profile,
        details=dict(judgement.details),
    )


def unusable_grade(criteria: tuple[Criterion, ...], reason: str, judge: str, profile: str) -> Grade:
    """The 0 of a submission that is missing or cannot be opened."""
    return Grade(
        **asdict(composite([each.weight for each in criteria], [False] * len(criteria), None)),
        criteria=[_row(each, Verdict(each.id, False, reason, "program"), judge) for each in criteria],
        dimensions=dict.fromkeys(DIMENSIONS, 0),
        reasons=dict.fromkeys(DIMENSIONS, reason),
        judge=judge,
        profile=profile,
        unusable=reason,
    )


def _validated(judgement: Judgement, asked: list[Criterion]) -> dict[str, Rating]:
    if sorted(verdict.id for verdict in judgement.verdicts) != sorted(each.id for each in asked):
        raise JudgeError(f"It must give one verdict on each of {[each.id for each in asked]}.")
    if any(verdict.passed not in (True, False) for verdict in judgement.verdicts):
        raise JudgeError("Each verdict must be true or false.")
    ratings = {name: r if isinstance(r, Rating) else Rating(r) for name, r in judgement.ratings.items()}
    if set(ratings) != set(DIMENSIONS) or any(each.value not in range(1, 11) for each in ratings.values()):
        raise JudgeError(f"It must rate each of {', '.join(DIMENSIONS)} with an integer from 1 to 10.")
    return {name: ratings[name] for name in DIMENSIONS}


def _row(criterion: Criterion, verdict: Verdict, judge: str) -> dict[str, Any]:
    return {
        "id": criterion.id,
        "text": criterion.text,
        "source": criterion.source,
        "weight": criterion.weight,
        "passed": bool(verdict.passed),
        "evidence": verdict.evidence,
        "decided_by": verdict.decided_by or judge,
    }
