"""Fixtures that all tests share."""

import os
import tempfile

import gymnasium as gym
import pytest
from hypothesis import HealthCheck, settings

import bw_gym  # noqa: F401
from scripted_server import ScriptedServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_user_folders():
    """Keeps caches and unscored submissions out of the home folder, and real keys out of requests."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, os.path.join(folder, name))
        for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture
def make_env():
    """Makes envs through `gym.make`, and closes them after the test."""
    made = []

    def make(task="caster_stool", **options):
        made.append(gym.make("BlenderWorld-v0", task=task, **options))
        return made[-1]

    yield make
    for env in made:
        env.close()


@pytest.fixture
def env(make_env):
    """An env with default options, just reset."""
    env = make_env()
    env.reset(seed=0)
    return env


@pytest.fixture
def serve():
    """Starts scripted model servers, and stops them after the test."""
    started = []

    def start(script):
        started.append(ScriptedServer(script))
        return started[-1]

    yield start
    for server in started:
        server.close()
