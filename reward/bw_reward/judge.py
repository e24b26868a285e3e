"""The interface between evidence and a score."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bw_reward.assignment import Assignment, Criterion
from bw_reward.evidence import Evidence


@dataclass(frozen=True)
class Verdict:
    """The decision on one criterion.

    Attributes:
        id: The criterion's.
        evidence: What was seen or measured.
        decided_by: "program", or the role of the model that decided. By default, the judge's name.
    """

    id: str
    passed: bool
    evidence: str = ""
    decided_by: str = ""


@dataclass(frozen=True)
class Rating:
    """A dimension's rating, an integer from 1 to 10, and the reason for it."""

    value: int
    reason: str = ""


@dataclass(frozen=True)
class Judgement:
    """A judge's answer.

    Attributes:
        verdicts: One for each criterion that it was asked about.
        ratings: One for each of `DIMENSIONS`.
        details: JSON data to keep with the grade, such as raw replies, tokens and times.
    """

    verdicts: Sequence[Verdict]
    ratings: Mapping[str, Rating | int]
    details: Mapping[str, Any] = field(default_factory=dict)


class Judge(ABC):
    """Turns evidence into verdicts and ratings. It may be called from several threads at once.

    Attributes:
        decides_all: If false, a criterion that has a program check is decided by that, not by this judge.
    """

    decides_all: bool = False

    @property
    def name(self) -> str:
        """How scores name this judge."""
        return type(self).__name__

    @property
    def settings(self) -> dict[str, Any]:
        """All that makes its scores what they are, as JSON data. A run is resumed only with the same."""
        return {"name": self.name, "decides_all": self.decides_all}

    def count_calls(self, task: Assignment, guided: bool) -> tuple[int, int]:
        """The fewest and the most model calls that a task takes without retries, for estimates."""
        return 0, 0

    def accept(self, task: Assignment) -> None:  # noqa: B027
        """Raises `ValueError`, saying what to do, if this judge cannot score the task."""

    @abstractmethod
    def judge(self, evidence: Evidence, criteria: Sequence[Criterion]) -> Judgement:
        """Decides the given criteria and rates the eight dimensions. Any exception leaves it unscored."""
