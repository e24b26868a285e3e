"""The composite."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bw_reward import DIMENSIONS, composite

RUBRICS = st.lists(st.tuples(st.integers(1, 3), st.booleans()), min_size=1, max_size=22)
RATINGS = st.lists(st.integers(1, 10), min_size=8, max_size=8)


def test_a_worked_example():
    result = composite([3, 3, 2, 1], [True, False, True, True], [6, 7, 6, 6, 7, 6, 6, 5])
    assert (result.rubric, result.dimension, result.perfect) == (pytest.approx(200 / 3), 61.25, False)
    assert result.score == pytest.approx((200 / 3 + 61.25) / 2)


def test_weights_and_ratings_by_name():
    named = composite(["major", "Secondary", "detail"], [1, 0, 1], dict.fromkeys(DIMENSIONS, 7))
    assert named == composite([3, 2, 1], [True, False, True], [7] * 8)


def test_ratings_are_rounded_and_clamped_and_no_blend_is_zero():
    assert composite([3], [True], [0, 14, 6.6, 5, 5, 5, 5, 5]).dimension == 10 * 43 / 8
    nothing = composite([3], [True], None)
    assert (nothing.score, nothing.perfect) == (0, False)


@pytest.mark.parametrize(
    "arguments",
    [
        ([], [], [5] * 8),
        ([4], [True], [5] * 8),
        ([3, 2], [True], [5] * 8),
        ([3], ["no"], [5] * 8),
        ([3], [True], [5] * 7),
        ([3], [True], [float("nan")] * 8),
        ([3], [True], {"physics": 5}),
    ],
)
def test_wrong_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match=r"Expected|weight"):
        composite(*arguments)


@given(RUBRICS, RATINGS, st.data())
def test_passing_one_more_criterion_raises_the_score(rubric, ratings, data):
    weights, passed = map(list, zip(*rubric, strict=True))
    before = composite(weights, passed, ratings)
    assert 5 <= before.score <= 100 and before.perfect == all(passed)
    index = data.draw(st.integers(0, len(passed) - 1))
    after = composite(weights, [*passed[:index], True, *passed[index + 1 :]], ratings)
    assert after.score == before.score if passed[index] else after.score > before.score
