"""Logging, reading, replaying and exporting."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bw_gym.trajectories import Trajectory, read_log
from bw_gym.trajectories.replay import replay
from bw_reward import Judge, JudgeError, grade
from judging import command
from logged import record
from playing import call, code, play

ACTIONS = [
    call("add_primitive", shape="cube", name="Plinth"),
    code("print('凳\\u2028'); 1 / 0"),
    {object: 1},
    call("get_viewport_screenshot", max_size=32),
    call("set_transform", object_name="Plinth", location=[0, 0, 0.5]),
    call("submit"),
]


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    log = tmp_path_factory.mktemp("log")
    with gym.make("BlenderWorld-v0", task="gallery_plinth", log_dir=log) as env:
        seen = [env.reset(seed=3)[0]]
        env.unwrapped.note(
            [{"role": "assistant", "content": "A plinth."}], {"input_tokens": 9, "output_tokens": 4}, "m"
        )
        for action in ACTIONS:
            obs, _, _, _, info = env.step(action)
            seen.append(obs)
    (found,) = read_log(log)
    return found, seen, info


def test_the_log_holds_what_happened(episode):
    found, seen, info = episode
    assert (found.about.name, found.about.variant, found.header["seed"], found.status) == (
        "gallery_plinth",
        3,
        3,
        "scored",
    )
    assert found.header["versions"]["bw-gym"] and found.grade.to_dict() == info["grade"]
    for step, obs in zip(found.steps, seen, strict=True):
        assert (step.result, step.scene_text) == (obs["result"], obs["scene"]) and (
            step.frame == obs["frame"]
        ).all()
    steps = found.actions
    assert [step.error and step.error["kind"] for step in steps[:3]] == [None, "python", "invalid_action"]
    assert (steps[0].change.added, steps[1].change.added, steps[4].change.changed) == (
        ["Plinth"],
        [],
        ["Plinth"],
    )
    assert (steps[0].said(), found.output_tokens, steps[3].images[0].shape) == ("A plinth.", 4, (32, 32, 3))
    assert (Path(info["submission"]) / "final.blend").is_file()
    with found.evidence() as evidence:
        assert grade(evidence) == found.grade


def test_replay_finds_the_first_difference(episode, tmp_path):
    assert replay(episode[0]) is None
    record(tmp_path, "table_lamp", [code("pass"), code("import time; print(time.time_ns())"), call("submit")])
    result = command("replay", tmp_path)
    assert result.exit_code == 2 and "the result differs at step 2" in result.output


def test_an_episode_from_a_snapshot_replays(env, make_env, tmp_path):
    *first, last, submit = env.unwrapped.task.solution
    play(env, first)
    logged = make_env(log_dir=tmp_path)
    logged.reset(options={"snapshot": env.unwrapped.snapshot()})
    play(logged, [last, submit])
    (found,) = read_log(tmp_path)
    assert found.steps[0].index == len(first) and found.grade.perfect and replay(found) is None


def test_an_unscored_episode_is_logged_as_such(tmp_path):
    class Down(Judge):
        def judge(self, evidence, criteria):
            raise ConnectionError("no route")

    with pytest.raises(JudgeError):
        record(tmp_path, "gallery_plinth", judge=Down())
    (found,) = read_log(tmp_path)
    assert (found.status, found.result["reward"], found.has_evidence) == ("unscored", None, True)


def test_writers_share_a_folder_and_a_killed_one_keeps_its_steps(tmp_path):
    script = f"""
import gymnasium as gym
envs = gym.make_vec("bw_gym:BlenderWorld-v0", 3, log_dir={str(tmp_path)!r}, max_steps=10_000)
envs.reset(seed=0)
for number in range(1, 10_000):
    envs.step(envs.action_space.sample())
    print(number, flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as writer:
        done = [int(writer.stdout.readline()) for _ in range(25)][-1]
        os.kill(writer.pid, signal.SIGKILL)
    found = list(read_log(tmp_path))
    assert len(found) == 3
    for each in found:
        assert each.status == "unfinished" and len(each.actions) >= done
        assert all(
            len(json.loads(step.scene_text)["objects"]) == step.index and step.frame.any()
            for step in each.steps
        )


@settings(max_examples=150)
@given(st.data())
def test_a_cut_log_keeps_its_whole_steps_and_a_damaged_one_is_named(episode, tmp_path_factory, data):
    copy = tmp_path_factory.getbasetemp() / "damaged" / "episode"
    shutil.copytree(episode[0].folder, copy, dirs_exist_ok=True)
    steps = (copy / "steps.jsonl").read_bytes()
    cut = data.draw(st.integers(0, len(steps)))
    (copy / "steps.jsonl").write_bytes(steps[:cut])
    assert len(Trajectory(copy).steps) == steps[: cut + 1].count(b"\n")
    path = copy / data.draw(st.sampled_from(["episode.json", "steps.jsonl", "blobs.zst", "result.json"]))
    stored = path.read_bytes()
    place = data.draw(st.integers(0, len(stored)))
    path.write_bytes(stored[:place] + data.draw(st.binary(min_size=1, max_size=6)) + stored[place + 3 :])
    try:
        found = Trajectory(copy)
        assert found.status and all(step.scene_text and step.frame.size for step in found.steps)
    except ValueError as error:
        assert str(copy) in str(error)


def test_a_log_of_a_later_version_is_refused(episode, tmp_path):
    copy = shutil.copytree(episode[0].folder, tmp_path / "episode")
    (copy / "episode.json").write_text(json.dumps(episode[0].header | {"version": 2}))
    with pytest.raises(ValueError, match="Upgrade"):
        Trajectory(copy)


def test_json_lines_load_in_pandas(episode, tmp_path):
    output = tmp_path / "episodes.jsonl"
    assert command("export", episode[0].folder, "--output", output).exit_code == 0
    row = pd.read_json(output, lines=True).iloc[0]
    assert (row.task, row.tool_calls, row.errors, row.score) == (
        "gallery_plinth",
        6,
        2,
        pytest.approx(episode[0].grade.score),
    )
    assert row.steps[1]["result"].startswith("凳\u2028")
    with pytest.raises(ValueError, match="exists already"):
        command("export", episode[0].folder, "--output", output)


def atif(episode, folder):
    assert command("export", episode.folder, "--format", "atif", "--output", folder).exit_code == 0
    return folder / episode.id / "trajectory.json"


def test_atif_has_calls_results_and_pictures(episode, tmp_path):
    path = atif(episode[0], tmp_path)
    document = json.loads(path.read_text())
    assert [step["step_id"] for step in document["steps"]] == list(range(1, 8))
    step = document["steps"][4]
    assert step["tool_calls"][0]["function_name"] == "get_viewport_screenshot"
    assert [
        (path.parent / part["source"]["path"]).is_file()
        for part in step["observation"]["results"][0]["content"][1:]
    ] == [True] * 2
    assert document["extra"]["reward"] == episode[0].result["reward"]


@pytest.mark.optin
def test_harbors_own_models_accept_the_export(episode, tmp_path):
    """HARBOR_PYTHON names an interpreter that has the `harbor` package, which needs Python 3.12."""
    if "HARBOR_PYTHON" not in os.environ:
        pytest.skip("HARBOR_PYTHON is not set")
    script = "import sys; from harbor.models.trajectories import Trajectory as T; T.model_validate_json(open(sys.argv[1]).read())"
    subprocess.run([os.environ["HARBOR_PYTHON"], "-c", script, atif(episode[0], tmp_path)], check=True)
