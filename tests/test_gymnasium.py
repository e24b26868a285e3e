"""Gymnasium's own checks and vector envs. CI runs this file on the oldest and the latest Gymnasium."""

import json
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from playing import call, code


@pytest.mark.parametrize(
    "options", [{"render_mode": "rgb_array"}, {"renderer": None, "task": "dining_refit"}]
)
def test_check_env(make_env, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make_env(**options).unwrapped)


@pytest.mark.parametrize(
    ("mode", "options"),
    [("sync", {}), ("async", {}), ("async", {"shared_memory": False}), ("async", {"context": "spawn"})],
)
def test_vector_envs_keep_text_whole(env, mode, options):
    envs = gym.make_vec("bw_gym:BlenderWorld-v0", 3, vectorization_mode=mode, vector_kwargs=options)
    try:
        first, _ = envs.reset(seed=[0, 1, 2])
        assert first["brief"][0] == env.reset(seed=0)[0]["brief"] != first["brief"][1]
        actions = [code("print('凳子 ✓\\0')"), code("1 / 0"), json.dumps(call("add_primitive", shape="cube"))]
        obs, _, _, _, info = envs.step(actions)
        assert obs in envs.observation_space
        assert obs["result"][0] == "凳子 ✓\0\n" and obs["result"][1].startswith("ZeroDivisionError")
        assert [len(json.loads(text)["objects"]) for text in obs["scene"]] == [0, 0, 1]
        assert list(first["result"]) == ["", "", ""]
        assert [error and error["kind"] for error in info["error"]] == [None, "python", None]
        _, reward, terminated, _, info = envs.step([call("submit"), call("get_scene_info"), call("submit")])
        assert terminated.tolist() == [True, False, True]
        assert np.allclose(reward, info["grade"]["score"] / 100)
        obs, *_ = envs.step(envs.action_space.sample())
        assert obs["steps_left"].tolist() == [50, 47, 50]
    finally:
        envs.close()
    assert env.step(code("print(1)"))[0]["result"] == "1\n"  # Forked children left this process's pool alone.


def test_making_an_env_starts_nothing_and_imports_no_blender():
    script = """
import os, sys, gymnasium as gym, bw_gym
assert not {"numba", "pydantic", "zmq", "openai", "PIL"} & set(sys.modules)
env = gym.make("BlenderWorld-v0")
env.observation_space.sample()
assert open(f"/proc/self/task/{os.getpid()}/children").read() == ""
env.reset()
env.step({"name": "submit"})
assert not {"bpy", "openai"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
