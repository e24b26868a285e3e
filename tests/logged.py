"""Short ways to make logs in tests."""

import gymnasium as gym

from bw_envs import load_task
from bw_gym.trajectories import Trajectory


def record(log, task, actions=None, seed=0, **options):
    """Plays actions, a flaw of that name or else the solution, and returns the recorded episode."""
    if not isinstance(actions, list):
        actions = load_task(task, seed).flawed[actions] if actions else load_task(task, seed).solution
    with gym.make("BlenderWorld-v0", task=task, log_dir=log, **options) as env:
        env.reset(seed=seed)
        for action in actions:
            env.step(action)
        return Trajectory(env.unwrapped.episode.recorder.folder)
