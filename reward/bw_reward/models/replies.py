"""Reads a model's answers. Whatever is doubtful is a `ValueError`, whose text goes back to the model."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from bw_reward.assignment import Criterion
from bw_reward.score import DIMENSIONS

Model = TypeVar("Model", bound=BaseModel)
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

MAX_REPLY_CHARS = 200_000
_MAX_FALSE_STARTS = 200


def _not_a_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


class Decision(BaseModel):
    """A verdict on one criterion."""

    id: Words
    evidence: Words
    sources: list[str] = []
    passed: bool


class _Decisions(BaseModel):
    verdicts: list[Decision]


class Rated(BaseModel):
    """A rating of one dimension."""

    id: Words
    reason: Words
    score: Annotated[int, BeforeValidator(_not_a_truth_value), Field(ge=1, le=10)]


class _Ratings(BaseModel):
    ratings: list[Rated]


def parse(text: str, form: type[Model]) -> Model:
    """The one JSON object of the given form in a reply, which may be fenced or have prose round it."""
    if len(text) > MAX_REPLY_CHARS:
        raise ValueError(f"the reply is longer than {MAX_REPLY_CHARS} characters")
    found = [each for each in _objects(answer_of(text)) if each.keys() & form.model_fields.keys()]
    if not found:
        raise ValueError(f"it holds no whole JSON object with {', '.join(form.model_fields)}")
    if any(each != found[0] for each in found):  # One of them may be quoted from the submission.
        raise ValueError("it holds several different answers")
    try:
        return form.model_validate(found[0])
    except ValidationError as error:
        raise ValueError(explain(error)) from None


def answer_of(text: str) -> str:
    """A reply without the reasoning that some servers leave in it."""
    return text.partition("</think>")[2].strip() if "</think>" in text else text.strip()


def explain(error: ValidationError) -> str:
    """The first few things that are wrong, in a line."""
    problems = []
    for each in error.errors()[:5]:
        place = ", ".join(f"item {step + 1}" if isinstance(step, int) else step for step in each["loc"])
        what = "it must hold keys with values" if each["type"] == "model_type" else each["msg"]
        problems.append(f"{place}: {what}" if place else what)
    return "; ".join(problems)


def decisions(text: str, criteria: Sequence[Criterion]) -> list[Decision]:
    """Exactly one verdict on each criterion."""
    found = parse(text, _Decisions).verdicts
    _each_once([each.id for each in found], [each.id for each in criteria])
    return found


def ratings(text: str) -> list[Rated]:
    """Exactly one rating of each dimension."""
    found = parse(text, _Ratings).ratings
    _each_once([each.id for each in found], DIMENSIONS)
    return found


def _each_once(given: list[str], wanted: Sequence[str]) -> None:
    if sorted(given) != sorted(wanted):
        raise ValueError(f"it must have one entry for each of {', '.join(wanted)}, and no other")


def _objects(text: str) -> list[dict[str, Any]]:
    decoder, found, at, misses = json.JSONDecoder(strict=False), [], text.find("{"), 0
    while at >= 0:
        try:
            value, end = decoder.raw_decode(text, at)
            found.append(value)
        except (ValueError, RecursionError):
            end, misses = at + 1, misses + 1
            if misses > _MAX_FALSE_STARTS:
                return []
        at = text.find("{", end)
    return found
