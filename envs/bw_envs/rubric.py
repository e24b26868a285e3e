"""`rubric.json` in the benchmark's form, and the hash that freezes it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, ConfigDict, Field, model_validator

from bw_envs.documents import Document, read_data
from bw_reward import WEIGHTS, Criterion
from bw_reward.files import hashes
from bw_reward.models.replies import Words
from bw_reward.store import digest

VERSION = 1
MAX_CRITERIA = 200

_IMPORTANCE = {weight: name for name, weight in WEIGHTS.items()}
_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Item(Document):
    """One criterion. Its weight is given as `importance`, as `importance_weight`, or as both."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, str_strip_whitespace=True)

    id: str = ""
    criterion: Words
    pass_condition: str = ""
    fail_condition: str = ""
    importance: Annotated[Literal["major", "secondary", "detail"] | None, _ANY_CASE] = None
    importance_weight: int | None = Field(None, ge=1, le=3)
    evidence_type: Annotated[Literal["scene_summary", "render", "either"], _ANY_CASE]
    source: str = ""

    @model_validator(mode="after")
    def _weighed(self) -> Self:
        if not self.importance and not self.importance_weight:
            raise ValueError("it needs an importance: major, secondary or detail")
        return self


class Seal(Document):
    """What `bw-gym rubric` leaves in a rubric that it has frozen."""

    version: int
    sha256: str


class Rubric(Document):
    """A task's criteria."""

    rubrics: list[Item] = Field(
        min_length=1, max_length=MAX_CRITERIA, validation_alias=AliasChoices("rubrics", "criteria")
    )
    frozen: Seal | None = None

    @staticmethod
    def read(path: Path) -> "Rubric":
        """Reads a JSON or YAML file. Keys that we do not use are ignored."""
        return Rubric.checked(read_data(path), path)

    @property
    def criteria(self) -> tuple[Criterion, ...]:
        """Its items. Those without an id are numbered, and as in the benchmark the number outranks the name."""
        return tuple(
            Criterion(
                item.id or f"R{number:02}",
                item.criterion,
                item.importance_weight or WEIGHTS[item.importance or ""],
                item.evidence_type,
                item.pass_condition,
                item.fail_condition,
                item.source,
            )
            for number, item in enumerate(self.rubrics, 1)
        )


def to_items(criteria: Sequence[Criterion]) -> list[dict[str, Any]]:
    """Criteria as the benchmark writes them."""
    return [
        {
            "id": each.id,
            "criterion": each.text,
            "pass_condition": each.pass_condition or each.text,
            "fail_condition": each.fail_condition or "The pass condition does not hold.",
            "score_values": [0, 1],
            "importance": _IMPORTANCE[each.weight],
            "importance_weight": each.weight,
            "evidence_type": each.evidence_type,
            "source": each.source,
        }
        for each in criteria
    ]


def seal(brief: str, files: Mapping[str, bytes | Path], criteria: Sequence[Criterion]) -> Seal:
    """The hash of criteria, with the brief and the inputs that they were written for."""
    return Seal(version=VERSION, sha256=digest([brief, hashes(files), to_items(criteria)]))
