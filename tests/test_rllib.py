import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from bw_envs import load_task
from bw_gym import Agent, Model, NumericTools
from bw_gym.trajectories import read_log
from bw_reward import LocalJudge
from playing import call, code
from scripted_server import tool_call

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the rllib extra")

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL = {"task": "gallery_plinth", "renderer": None, "frame_size": 16}
LOOPBACK = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
TEXT = "凳子 🪑 'é'"


@pytest.fixture
def make_runner(monkeypatch):
    """Makes EnvRunners in this process, for which no Ray is started."""
    for name, value in (LOOPBACK | {"RAY_ENABLE_AUTO_CONNECT": "0"}).items():
        monkeypatch.setenv(name, value)
    made = []

    def make(config, envs=2):
        config.env_runners(num_env_runners=0, num_envs_per_env_runner=envs).debugging(seed=0)
        made.append(config.env_runner_cls(config=config))
        return made[-1]

    yield make
    for runner in made:
        runner.stop()


def metrics_of(runner):
    from ray.rllib.utils.metrics.metrics_logger import MetricsLogger

    metrics = MetricsLogger(root=True)
    metrics.aggregate([runner.get_metrics()])
    return metrics.compile()


class EveryThirdFails(LocalJudge):
    calls = 0

    def judge(self, evidence, criteria):
        self.calls += 1
        if self.calls % 3 == 0:
            raise ConnectionError("down")
        return super().judge(evidence, criteria)


def test_text_stays_whole_and_unscored_episodes_are_dropped(make_runner, tmp_path):
    from bw_gym.integrations.rllib_text import text_config

    def solver(env):
        actions = iter([code(f"print({TEXT!r}, end='\\0')"), *env.unwrapped.task.solution])
        return lambda obs, info: next(actions)

    runner = make_runner(text_config(solver, judge=EveryThirdFails(), log_dir=tmp_path, **SMALL), envs=1)
    episodes = runner.sample(num_episodes=2) + runner.sample(num_episodes=2)
    assert len(episodes) == 3
    assert [each.status for each in read_log(tmp_path)][:4] == ["scored", "scored", "unscored", "scored"]
    for episode in episodes:
        task = load_task("gallery_plinth", int(episode.get_infos(0)["variant"]))
        assert episode.is_terminated and len(episode) == len(task.solution) + 1 and episode.get_return() == 1
        assert episode.get_observations(0)["brief"] == task.brief
        assert episode.get_observations(1)["result"] == TEXT + "\0" and "凳子 🪑" in episode.get_actions(0)
    metrics = metrics_of(runner)
    assert metrics["episode_return_mean"] == 1 and metrics["episode_len_mean"] == len(episode)
    parts = metrics["blender_world"]
    assert [parts[name] for name in ("score", "rubric", "dimension", "perfect", "physics")] == [100] * 4 + [
        10
    ]
    assert parts["unscored"] == 1


def test_the_model_agent_rolls_out_and_its_outage_is_no_zero(make_runner, serve):
    from bw_gym.integrations.rllib_text import text_config

    def script(body):
        if len(server.requests) == 1:
            return 500
        started = any(message["role"] == "tool" for message in body["messages"])
        return (
            tool_call("submit", {}) if started else tool_call(**call("execute_blender_code", code="print(1)"))
        )

    server = serve(script)
    runner = make_runner(text_config(partial(Agent, Model("scripted", server.url, retries=0)), **SMALL))
    episodes = runner.sample(num_episodes=3)
    assert runner.unscored == 1 and len(episodes) >= 2
    assert all(len(episode) == 2 and episode.get_infos(-1)["grade"] for episode in episodes)
    assert max(len(body["messages"]) for body in server.requests) == 4  # No call is paid for after the end.


def test_fragments_hold_only_whole_scored_episodes(make_runner):
    from ray.rllib.algorithms.ppo import PPOConfig

    from bw_gym.integrations.rllib import configure

    runner = make_runner(configure(PPOConfig(), wrap=[NumericTools], judge=EveryThirdFails(), **SMALL))
    episodes = [episode for steps in (3, 7, 13) for episode in runner.sample(num_timesteps=steps)]
    assert runner.unscored >= 2 and len(episodes) + runner.unscored == 8
    for episode in episodes:
        assert len(episode) == 4 == len(episode.get_extra_model_outputs("action_logp"))
        assert episode.get_return() == episode.get_infos(-1)["grade"]["score"] / 100
    returns = [episode.get_return() for episode in episodes]
    assert metrics_of(runner)["episode_return_mean"] == pytest.approx(np.mean(returns))


def test_the_ppo_example_trains_one_iteration(tmp_path):
    options = ["--runners", "1", "--batch", "16", "--minutes", "0", "--held-out", "2", "--output", tmp_path]
    environment = os.environ | {"HOME": str(tmp_path)}  # RLlib makes a folder in it.
    subprocess.run(
        [sys.executable, EXAMPLES / "rllib_ppo.py", *options], env=environment, check=True, timeout=600
    )
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["episodes"] >= 4 and 0 < result["random"] < result["solution"] == 100
    assert 0 < result["training"] < 100 and 0 < result["held_out"] < 100
    assert len((tmp_path / "curve.csv").read_text().splitlines()) == 2 and (tmp_path / "curve.png").exists()


def test_rollouts_go_on_when_a_node_is_killed_and_leave_no_blender():
    alone = [
        "unshare",
        "--net",
        "--pid",
        "--mount-proc",
        "--kill-child",
        *["--map-root-user"] * bool(os.getuid()),
    ]
    if not shutil.which("ip") or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("needs iproute2, and the right to make namespaces")
    with tempfile.TemporaryDirectory() as folder:  # Short, for the sake of Ray's socket files.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        script = [
            sys.executable,
            Path(__file__).with_name("two_nodes.py"),
            folder,
            EXAMPLES / "rllib_rollouts.py",
        ]
        command = [*alone, "sh", "-c", 'ip link set lo up && "$@"; exit', "sh", *script]
        subprocess.run(command, env=os.environ | LOOPBACK | {"HOME": folder}, check=True, timeout=600)
        report = json.loads(Path(folder, "report.json").read_text())
    assert report["exit"] == 0 and report["killed"]
    assert len(report["after"]) >= 8 and len(report["before"] + report["after"]) == 24
    assert len({line.split()[1] for line in report["before"] + report["after"]}) == 24
    assert any("画廊" in line or "策展人" in line for line in report["before"] + report["after"])
    assert report["metrics"]["unscored"] == 0 and report["metrics"]["rubric"] > 80
    assert report["survivors"] == report["folders"] == []
