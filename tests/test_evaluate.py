import csv
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from bw_reward import archive, results
from judged_scenes import LAMP, build
from judging import BRIEFS, CUBE, command, fair_judge, role, text_of, tiny_profiles, write_dataset  # noqa: F401
from scripted_server import tool_call

SCORE = (500 / 6 + 80) / 2


@pytest.fixture
def arguments(tmp_path):
    """bw_0001 is a ZIP, bw_0002 a folder, and bw_0003 is missing."""
    archive.pack(build(tmp_path / "lamp", LAMP), "bw_0001", tmp_path / "sent/bw_0001.zip")
    build(tmp_path / "sent/bw_0002", CUBE)
    folders = "--dataset", write_dataset(tmp_path / "data"), "--submissions", tmp_path / "sent"
    return "evaluate", *folders, "--output", tmp_path / "out", "--judge", "openai:m", "--judge-base-url"


def read(path):
    return json.loads(path.read_text())


def test_a_run_writes_the_benchmarks_files(tmp_path, arguments, serve):
    server = serve(fair_judge)
    assert command(*arguments, server.url).exit_code == 2
    summary = read(tmp_path / "out/summary.json")
    assert (summary["complete"], summary["judge"], summary["profile"]) == (True, "openai:m", "paper")
    assert list(summary["overall"].values()) == pytest.approx([3, 3, 2, SCORE * 2 / 3, 500 / 9, 160 / 3, 0])
    assert [summary[name]["mean_score"] for name in ("text", "multimodal")] == pytest.approx(
        [SCORE, SCORE / 2]
    )
    header, first, _, missing = csv.reader((tmp_path / "out/results.csv").read_text().splitlines())
    assert header[:7] == ["task_id", "modality", "ok", "score", "rubric_score", "dimension_score", "error"]
    assert first[:3] == ["bw_0001", "text", "True"]
    assert missing[:7] == ["bw_0003", "video", "False", "0.0", "", "", "There is no submission bw_0003.zip."]
    details = read(tmp_path / "out/tasks/bw_0001/result.json")["grade"]["details"]
    assert (details["planner"], len(details["views"])) == ("guided", 8)

    before = len(server.requests)
    with pytest.raises(ValueError, match="Pass --resume"):
        command(*arguments, server.url)
    with pytest.raises(ValueError, match="begun with the profile paper"):
        command(*arguments, server.url, "--resume", "--profile", "fast")
    (tmp_path / "sent/BW_0003.ZIP").write_text("not a ZIP")
    assert "not a readable ZIP" in command(*arguments, server.url, "--resume").output
    assert len(server.requests) == before
    archive.pack(tmp_path / "lamp", "bw_0003", tmp_path / "sent/BW_0003.ZIP")
    assert command(*arguments, server.url, "--resume").exit_code == 0
    assert read(tmp_path / "out/summary.json")["overall"]["mean_score"] == pytest.approx(SCORE)


def test_a_judges_fault_is_unscored_until_a_resume_mends_it(tmp_path, arguments, serve):
    down = [True]
    server = serve(
        lambda b: 500 if down and role(b) == "ratings" and BRIEFS["text"] in text_of(b) else fair_judge(b)
    )
    assert "incomplete" in command(*arguments, server.url, "--profile", "fast").output
    summary = read(tmp_path / "out/summary.json")
    assert (summary["complete"], summary["overall"]["completed"], summary["overall"]["mean_score"]) == (
        False,
        2,
        None,
    )
    assert [row["score"] for row in summary["results"]] == [None, pytest.approx(SCORE), 0]
    down.clear()
    server.requests.clear()
    command(*arguments, server.url, "--profile", "fast", "--resume")
    assert [role(body) for body in server.requests] == ["ratings"]
    assert read(tmp_path / "out/summary.json")["complete"]


def test_a_killed_run_loses_no_result_and_repeats_no_call(tmp_path, arguments, serve):
    stuck, killed, answered = threading.Event(), threading.Event(), []

    def script(body):
        turn = sum(message["role"] == "tool" for message in body["messages"])
        if (
            not killed.is_set()
            and BRIEFS["image"] in text_of(body)
            and (turn or role(body) in ("criteria", "ratings"))
        ):
            if len([each for each in server.requests if BRIEFS["image"] in text_of(each)]) == 5:
                stuck.set()  # The planner and the inspector have had an answer, and three questions are open.
            killed.wait(60)
            return 500
        answered.append(json.dumps(body))
        if role(body) == "inspect" and not turn:
            return tool_call("run_bpy", {"code": "import os; print(os.urandom(8).hex())"})
        return fair_judge(body)

    server = serve(script)
    program = "import judging, bw_gym.cli; judging.PROFILES.update(judging.TINY); bw_gym.cli.main()"
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parent),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    line = [*map(str, arguments), server.url, "--workers", "1"]
    with subprocess.Popen([sys.executable, "-c", program, *line], env=environment) as process:
        try:
            assert stuck.wait(120)
            with pytest.raises(ValueError, match="Another run"):
                command(*line, "--resume")
        finally:
            process.kill()
    killed.set()
    first, before = read(tmp_path / "out/tasks/bw_0001/result.json"), len(answered)
    assert not read(tmp_path / "out/summary.json")["complete"]
    command(*line, "--resume")
    assert read(tmp_path / "out/tasks/bw_0001/result.json") == first
    assert read(tmp_path / "out/summary.json")["overall"]["mean_score"] == pytest.approx(SCORE * 2 / 3)
    assert (len(answered), len(set(answered))) == (before + 3, before + 3)


def test_a_dry_run_calls_no_model_and_writes_nothing(tmp_path, arguments, serve):
    server = serve(fair_judge)
    output = command(*arguments, server.url, "--dry-run").output
    assert "To score: 2. Missing or bad, and so 0: 1." in output
    assert "Model calls: 11 to 95" in output
    assert not server.requests
    assert not (tmp_path / "out").exists()
    command(*arguments, server.url)
    assert len(server.requests) == 11


def test_mistakes_are_refused_before_any_work(tmp_path, arguments, serve):
    server = serve(fair_judge)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/summary.json").write_text("mine")
    for extra, message in (
        ((), "is not empty"),
        (("--submissions", tmp_path), "holds no submission"),
        (("--profile", "best"), "'fast' or 'paper'"),
        (("--judge", "local"), "no program checks"),
        (("--judge-options", "high"), "JSON object"),
        (("--task", "bw_9"), "has no task"),
    ):
        with pytest.raises(ValueError, match=message):
            command(*arguments, server.url, *extra)
    (tmp_path / "sent/bw_0001").mkdir()
    with pytest.raises(ValueError, match="two submissions"):
        command(*arguments, server.url)
    assert (tmp_path / "out/summary.json").read_text() == "mine"
    assert not server.requests


def test_text_in_the_table_is_not_a_formula(tmp_path):
    results.write_summary(tmp_path, [results.without_score("a", "text", "unscored", "=1+1")], "judge", "fast")
    assert next(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))["error"] == "'=1+1"
