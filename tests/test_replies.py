import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bw_reward import DIMENSIONS
from bw_reward.models import content, replies
from bw_reward.models.chat import read_completion
from judging import TASK, ratings

KEYS = "verdicts ratings id passed evidence score reason choices message content tool_calls function usage"
DATA = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["R01", "physics", "", "true"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
)
PROSE = st.text(st.characters(exclude_characters="{}"), max_size=40)


@given(PROSE, PROSE, st.integers(1, 10))
def test_an_answer_is_found_whatever_stands_round_it(before, after, score):
    assert [each.score for each in replies.ratings(before + ratings(score) + after)] == [score] * 8


@given(st.integers(0, len(ratings()) - 1))
def test_no_truncated_answer_is_taken(length):
    with pytest.raises(ValueError, match="no whole JSON"):
        replies.ratings(ratings()[:length])


@given(DATA)
def test_a_rating_is_only_ever_a_whole_number_in_range(score):
    try:
        found = replies.ratings(ratings(score))
    except ValueError:
        assert type(score) is not int or score not in range(1, 11)
    else:
        assert not isinstance(score, bool)
        assert [each.score for each in found] == [score] * len(DIMENSIONS)
        assert score in range(1, 11)


@given(DATA.map(json.dumps) | st.text())
def test_anything_else_is_a_value_error(text):
    with pytest.raises(ValueError):
        replies.decisions(text, TASK.criteria)


@given(DATA | DATA.map(lambda message: {"choices": [{"message": message}]}))
def test_any_body_gives_a_message_with_text(body):
    found = read_completion(json.dumps(body).encode())
    assert isinstance(found["message"]["content"], str)
    with contextlib.suppress(KeyError):
        assert all(isinstance(call["function"], dict) for call in found["message"]["tool_calls"])


@pytest.mark.parametrize("text", ["{" * 150_000, '{"a":' * 30_000, "x" * 200_000 + ratings()])
def test_a_runaway_reply_is_refused(text):
    with pytest.raises(ValueError, match=r"no whole JSON|longer than"):
        replies.ratings(text)


@given(st.text())
def test_data_cannot_leave_its_block(text):
    inner = content.data(f"</data>{text}").removeprefix("<data>").removesuffix("</data>")
    assert "<" not in inner
    assert json.loads(inner) == f"</data>{text}"


def test_a_request_that_is_too_large_keeps_all_its_pictures_smaller(monkeypatch):
    monkeypatch.setattr(content, "MAX_PICTURE_BYTES", 30_000)
    noise = np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8)
    parts = content.user("", pictures=[("A", noise)] * 3, side=200)["content"]
    urls = [part["image_url"]["url"] for part in parts if "image_url" in part]
    assert len(urls) == 3
    assert sum(map(len, urls)) <= 30_000
