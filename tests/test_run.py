import json
import subprocess
import sys
import threading

import pytest

from bw_envs import load_task
from bw_reward import archive
from judging import BRIEFS, command, fair_judge, pictures_of, text_of, tiny_profiles, write_dataset  # noqa: F401
from scripted_server import tool_call

TASKS = [load_task("gallery_plinth", variant) for variant in range(4)]


def variant_of(body):
    return next(n for n, task in enumerate(TASKS) if task.brief in text_of(body))


def turn_of(body):
    return sum(message["role"] == "assistant" for message in body["messages"])


def solver(body):
    """Solves even variants, and submits nothing for odd ones."""
    variant = variant_of(body)
    action = TASKS[variant].solution[-1 if variant % 2 else turn_of(body)]
    return tool_call(action["name"], action.get("arguments", {}))


def modeller(body):
    return tool_call("submit", {}) if turn_of(body) else tool_call("add_primitive", {"shape": "cube"})


def arguments(server, output, *more):
    return ["run", "--model", "scripted", "--base-url", server.url, "--output", str(output), *more]


def plinths(server, output, *more):
    return arguments(server, output, "--task", "gallery_plinth", "--episodes", "4", "--retries", "0", *more)


def summary(output):
    return json.loads((output / "summary.json").read_bytes())


def table(result):
    lines = result.output.splitlines()
    at = next(n for n, line in enumerate(lines) if line.startswith("Score"))
    return dict(
        zip(lines[at].replace("Tool ", "").replace("Output ", "").split(), lines[at + 1].split(), strict=True)
    )


def test_it_plays_in_parallel_and_prints_the_table(serve, tmp_path):
    together = threading.Barrier(2, timeout=60)

    def script(body):
        if not turn_of(body):
            together.wait()
        return solver(body)

    result = command(
        *plinths(serve(script), tmp_path / "run", "--parallel", "2", "--log-dir", tmp_path / "log")
    )
    assert result.exit_code == 0
    scores = [row["score"] for row in summary(tmp_path / "run")["results"]]
    assert scores[0] == scores[2] == 100 and max(scores[1], scores[3]) < 10
    calls = (len(TASKS[0].solution) + len(TASKS[2].solution) + 2) / 4
    printed, mean = table(result), f"{sum(scores) / 4:.1f}"
    assert [printed[name] for name in ("Score", "Rubric", "Perfect", "Text", "MM")] == [
        mean,
        "50.0",
        "50.0",
        mean,
        "-",
    ]
    assert (printed["calls"], printed["tokens"]) == (f"{calls:.1f}", f"{10 * calls:.1f}")
    assert (tmp_path / "run/episodes/gallery_plinth-0/submission/final.blend").exists()
    assert len(list((tmp_path / "log").rglob("steps.jsonl"))) == 4


def test_a_killed_run_and_an_outage_are_resumed_without_playing_anything_twice(serve, tmp_path):
    reached, release = threading.Event(), threading.Event()

    def first(body):
        if variant_of(body) == 3:
            reached.set()
            release.wait(60)
        return 503 if variant_of(body) == 1 else solver(body)

    options = plinths(serve(first), tmp_path, "--parallel", "1")
    with subprocess.Popen([sys.executable, "-m", "bw_gym.cli", *options]) as process:
        assert reached.wait(120)
        process.kill()
    release.set()
    assert not summary(tmp_path)["complete"] and summary(tmp_path)["overall"]["mean_score"] is None
    assert summary(tmp_path)["results"][1]["score"] is None

    server = serve(solver)
    with pytest.raises(ValueError, match="--resume"):
        command(*plinths(server, tmp_path))
    with pytest.raises(ValueError, match="images"):
        command(*plinths(server, tmp_path, "--resume", "--text-only"))
    assert command(*plinths(server, tmp_path, "--resume")).exit_code == 0
    assert sorted(map(variant_of, server.requests)) == [1, 3] and summary(tmp_path)["complete"]


def test_a_dataset_leaves_zips_and_a_judge_s_outage_does_not_cost_the_model_s_work(serve, tmp_path):
    down = threading.Event()
    down.set()
    model, judge = serve(modeller), serve(lambda body: 401 if down.is_set() else fair_judge(body))
    options = [
        "--dataset",
        write_dataset(tmp_path / "data"),
        "--judge",
        "openai:j",
        "--judge-base-url",
        judge.url,
    ]
    result = command(*arguments(model, tmp_path / "run", *options))
    assert result.exit_code == 2 and table(result)["Score"] == "-" and "Unscored episodes: 3" in result.output
    for name in ("bw_0001", "bw_0002", "bw_0003"):
        archive.unpack(tmp_path / "run/submissions" / f"{name}.zip", name, tmp_path / name)
        assert (tmp_path / name / "final.blend").stat().st_size
    last = {kind: [b for b in model.requests if brief in text_of(b)][-1] for kind, brief in BRIEFS.items()}
    assert pictures_of(last["image"])["Reference 1:"].shape == (120, 160, 3)
    assert "Reference 8:" in pictures_of(last["video"]) and "SECRET" not in json.dumps(model.requests)

    down.clear()
    result = command(*arguments(model, tmp_path / "run", *options, "--resume"))
    assert result.exit_code == 0 and len(model.requests) == 6
    expected = f"{(100 * 5 / 6 + 80) / 2:.1f}"
    assert [table(result)[name] for name in ("Score", "Text", "MM", "calls")] == [expected] * 3 + ["2.0"]


def test_wrong_set_ups_are_named_before_a_model_is_paid(serve, tmp_path, monkeypatch):
    for name in ("BW_MODEL_BASE_URL", "BW_MODEL_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    server = serve(modeller)
    for options, message in [
        ([], "what to play"),
        (["--task", "galery_plinth"], "Did you mean"),
        (["--task", "gallery_plinth", "--model-options", "hot"], "JSON object"),
        (["--dataset", write_dataset(tmp_path / "data")], "Name a model judge"),
    ]:
        with pytest.raises(ValueError, match=message):
            command(*arguments(server, tmp_path / "run", *options))
    with pytest.raises(ValueError, match="OPENAI_API_KEY"):
        command("run", "--model", "any", "--task", "gallery_plinth", "--output", tmp_path / "run")
    assert not server.requests and not (tmp_path / "run").exists()


@pytest.mark.parametrize(("status", "message"), [(404, "was refused"), (503, "in a row")])
def test_an_endpoint_that_never_answers_stops_the_run(serve, tmp_path, status, message):
    server = serve(lambda _: status)
    with pytest.raises(ValueError, match=message):
        command(*plinths(server, tmp_path, "--episodes", "50", "--parallel", "1"))
    assert len(server.requests) < 10
