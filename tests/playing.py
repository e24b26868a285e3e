"""Short ways to act in tests."""

import json


def call(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def code(source):
    return call("execute_blender_code", code=source)


def run(env, source):
    """Runs code that must succeed, and returns the observation."""
    obs, _, _, _, info = env.step(code(source))
    assert info["error"] is None, obs["result"]
    return obs


def objects(obs):
    return {item["name"]: item for item in json.loads(obs["scene"])["objects"]}


def play(env, actions):
    """Takes actions that must succeed, and returns the last info."""
    for action in actions:
        obs, _, _, _, info = env.step(action)
        assert info["error"] is None, obs["result"]
    return info
