"""Rescoring, comparing judges, and preference pairs."""

import contextlib
import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bw_gym.research.agreement import kappa, spearman
from bw_gym.research.cases import find_cases
from bw_gym.research.labels import read_labels
from judging import command, fair_judge, tiny_profiles  # noqa: F401
from logged import record

CUSTOM = f"{Path(__file__).parents[1]}/examples/custom_judge.py:ContactJudge"
CRITERIA = {"Ep-1": ["R01", "R02"]}


@pytest.fixture
def log(tmp_path):
    for flaw in (None, "hovering_ball"):
        record(tmp_path / "log", "gallery_plinth", flaw)
    return tmp_path / "log"


def test_each_repeat_is_a_new_call_and_no_view_is_rendered_twice(log, serve):
    server = serve(fair_judge)
    rescore = ("rescore", log, "--judge", "openai:a", "--judge-base-url", server.url)
    assert command(*rescore).exit_code == 0
    views, requests = (
        {path: path.stat().st_mtime_ns for path in log.glob("*/evidence/views/*/*.png")},
        len(server.requests),
    )
    assert len(views) == 16
    assert command(*rescore).exit_code == command(*rescore, "--repeats", "2", "--resume").exit_code == 0
    assert len(server.requests) == 2 * requests and all(
        path.stat().st_mtime_ns == then for path, then in views.items()
    )
    for case in find_cases(log):
        grades = case.grades("openai:a")
        assert len(grades) == 2 and "program" not in {each["decided_by"] for each in grades[0].criteria}
    (conduct,) = json.loads(command("compare", log, "--judge", "openai:a", "--json").stdout)["judges"]
    assert (conduct["repeat_variance"], conduct["requests"]) == (0, requests / 2)


def test_a_failing_judge_is_kept_as_unscored(log, serve):
    server = serve(lambda body: "I cannot.")
    assert command("rescore", log, "--judge", "openai:a", "--judge-base-url", server.url).exit_code == 2
    assert [[each.grade for each in case.scorings("openai:a")] for case in find_cases(log)] == [
        [None],
        [None],
    ]


def test_a_users_judge_is_compared_with_the_reward_and_with_labels(log, tmp_path):
    assert command("rescore", log, "--judge", CUSTOM).exit_code == 0
    (found,) = json.loads(
        command("compare", log, "--judge", "reward", "--judge", "ContactJudge", "--json").stdout
    )["agreement"]
    assert found["verdicts"]["count"] == 18 and found["verdicts"]["equal"] == pytest.approx(10 / 18)
    assert (
        found["pairwise"] == {"pairs": 1, "accuracy": 1.0}
        and found["criteria"]["gallery_plinth: ball_rests"]["kappa"] == 1
    )
    assert "plinth_width" in {each["item"] for each in found["disagreements"]}
    good, bad = (case.id for case in find_cases(log))
    (tmp_path / "labels.csv").write_text(
        f"episode,item,value\n{good},ball_rests,pass\n{bad},ball_rests,pass\n{bad},physics,2\n"
    )
    printed = command("compare", log, "--judge", "reward", "--labels", tmp_path / "labels.csv").output
    assert "2 disagreements" in printed and "from plinth" in printed


def test_pairs_from_a_log_load_in_pandas(log, tmp_path):
    record(log, "gallery_plinth", "hovering_ball", seed=1)
    assert command("pairs", log, "--output", tmp_path / "pairs.jsonl").exit_code == 0
    (row,) = pd.read_json(tmp_path / "pairs.jsonl", lines=True).itertuples()
    assert (row.order, row.chosen_score) == ("score", 100) and row.rejected_score < 95
    assert json.loads(row.chosen)[-1]["name"] == "submit"


def test_built_in_pairs_give_any_judge_an_accuracy_by_defect(tmp_path):
    pairs = ("pairs", tmp_path / "log", "--built-in", "--task", "gallery_plinth")
    table = command(*pairs, "--judge", CUSTOM, "--output", tmp_path / "pairs.jsonl").output
    assert [line.split() for line in table.splitlines()[2:]] == [
        ["hovering_ball", "1", "100%"],
        ["round_plinth", "1", "50%"],
        ["sunken_ball", "1", "50%"],
        ["all", "3", "67%"],
    ]
    assert set(pd.read_json(tmp_path / "pairs.jsonl", lines=True).order) == {"construction"}
    assert command(*pairs, "--judge", "local").output.split()[-3:] == ["all", "3", "100%"]
    assert len(find_cases(tmp_path / "log")) == 4


def test_kappa_is_cohens():
    one, two = [1] * 25 + [0] * 25, [1] * 20 + [0] * 5 + [1] * 10 + [0] * 15
    assert kappa(one, two) == pytest.approx(0.4) and kappa([1, 1], [1, 1]) is None


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=3, max_size=20))
def test_rank_correlation_agrees_with_pandas(rows):
    expected = pd.DataFrame(rows).corr("spearman").iloc[0, 1]
    assert spearman(*zip(*rows, strict=True)) == (
        None if pd.isna(expected) else pytest.approx(expected, abs=1e-9)
    )


@pytest.mark.parametrize(
    "content",
    [
        b"episode,item,value\nEp-1,R01,pass\nEp-1,physics,7.5\n",
        "\ufeffMy labels\r\n\r\nValue;Item;Episode;Note\r\nTRUE;r01; ep-1 ;好\r\n;R02;Ep-1\r\n7,5;Physics;Ep-1\r\n;;;\r\n".encode(),
        "episode\titem\tvalue\nEp-1\tR01\t1\nEp-1\tphysics\t7.5".encode("utf-16"),
        b'{"episode": "Ep-1", "item": "R01", "value": true}\n\n{"episode": "Ep-1", "item": "physics", "value": 7.5}',
    ],
)
def test_labels_as_people_save_them(tmp_path, content):
    (tmp_path / "labels").write_bytes(content)
    assert read_labels(tmp_path / "labels", CRITERIA) == {"Ep-1": {"R01": 1, "physics": 7.5}}


@pytest.mark.parametrize(
    "row", ["Ep-2,R01,1", "Ep-1,R09,1", "Ep-1,R01,2", "Ep-1,physics,11", "Ep-1,R02,no", "Ep-1,physics,7,5"]
)
def test_a_wrong_label_is_refused_with_its_line(tmp_path, row):
    (tmp_path / "labels").write_text(f"episode,item,value\nEp-1,R02,yes\n{row}\n")
    with pytest.raises(ValueError, match="line 3"):
        read_labels(tmp_path / "labels", CRITERIA)


def test_a_label_file_past_its_limit_is_refused(tmp_path):
    (tmp_path / "labels").write_bytes(b"episode,item,value\nEp-1,R01,pass".ljust(2**26 + 1, b"\n"))
    with pytest.raises(ValueError, match="at most 64 MiB"):
        read_labels(tmp_path / "labels", CRITERIA)


@given(st.lists(st.sampled_from([*',;\t\n"{}[]: \0', "Ep-1", "R01", "physics", "pass", "7.5", "99", "item"])))
def test_any_label_file_gives_values_in_range_or_a_value_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzzed-labels"
    for start in ("", "episode,item,value\nEp-1,", '{"episode": "Ep-1", "item": "physics", "value": '):
        path.write_text(start + "".join(pieces))
        with contextlib.suppress(ValueError):
            ((item, value), *_) = read_labels(path, CRITERIA)["Ep-1"].items()
            assert value in (0, 1) if item == "R01" else 1 <= value <= 10
