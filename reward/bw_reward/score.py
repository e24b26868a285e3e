"""The BlenderWorld composite: half weighted rubric, half eight ratings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WEIGHTS = {"major": 3, "secondary": 2, "detail": 1}

DIMENSIONS = (
    "scene_fidelity",
    "physics",
    "style_color",
    "realism",
    "layout_spatial",
    "proportion_scale",
    "lighting_material",
    "completeness",
)


@dataclass(frozen=True)
class Composite:
    """A score and its halves, from 0 to 100.

    Attributes:
        perfect: Whether every criterion passed.
    """

    score: float
    rubric: float
    dimension: float
    perfect: bool


def composite(
    weights: Sequence[int | str],
    passed: Sequence[bool | int],
    ratings: Sequence[float] | Mapping[str, float] | None,
) -> Composite:
    """Scores one submission as the benchmark does.

    Args:
        weights: Each criterion's weight: 3, 2 or 1, or its name in `WEIGHTS`.
        passed: Whether each criterion passed.
        ratings: The eight ratings, in the order of `DIMENSIONS` or by name. As in the benchmark they are
            rounded and clamped to 1 to 10. None stands for a submission without a usable `.blend`: 0.

    Raises:
        ValueError: If the arguments do not describe a rubric and eight ratings.
    """
    values = [WEIGHTS.get(weight.lower(), 0) if isinstance(weight, str) else weight for weight in weights]
    if not values or any(value not in WEIGHTS.values() for value in values):
        raise ValueError(f"Each weight must be 3, 2 or 1, and there must be one at least; got {weights}")
    if len(passed) != len(values) or any(verdict not in (0, 1) for verdict in passed):
        raise ValueError(f"Expected {len(values)} verdicts, each true or false; got {passed}")
    if ratings is None:
        return Composite(0.0, 0.0, 0.0, False)
    if isinstance(ratings, Mapping):
        if set(ratings) != set(DIMENSIONS):
            raise ValueError(f"Expected ratings for {', '.join(DIMENSIONS)}; got {', '.join(ratings)}")
        ratings = [ratings[name] for name in DIMENSIONS]
    if len(ratings) != len(DIMENSIONS) or not all(map(math.isfinite, ratings)):
        raise ValueError(f"Expected {len(DIMENSIONS)} finite ratings; got {ratings}")
    rubric = 100 * sum(value for value, verdict in zip(values, passed, strict=True) if verdict) / sum(values)
    dimension = 10 * sum(min(max(round(rating), 1), 10) for rating in ratings) / len(DIMENSIONS)
    return Composite(float(rubric + dimension) / 2, float(rubric), dimension, all(passed))
