"""Opt-in changes to the env's reward."""

import contextlib
from typing import Any

import gymnasium as gym

from bw_gym.env import BlenderWorldEnv
from bw_gym.episode import Observation
from bw_reward import JudgeError, LocalJudge


class DenseReward(gym.Wrapper[Observation, Any, Observation, Any], gym.utils.RecordConstructorArgs):
    """Pays each step the change in the scene's local score, so that the return equals the terminal reward.

    The potential of a scene is what the local judge would give it. It counts as 0 at a reset, and the last
    step pays the terminal reward less what has been paid. `info["potential"]` is the sum so far. A step that
    may have changed the scene costs one local scoring. Only tasks that the local judge can score work.
    """

    def __init__(self, env: gym.Env[Observation, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        assert isinstance(env.unwrapped, BlenderWorldEnv)
        self._inner = env.unwrapped
        self._judge = LocalJudge()
        self._judge.accept(self._inner.task)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Resets the env and the potential."""
        observation, info = self.env.reset(seed=seed, options=options)
        self._judge.accept(self._inner.task)
        self._potential = 0.0
        self._sight = self._inner.episode.session.sight
        return observation, info

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Steps the env, and returns the change in potential as the reward."""
        observation, reward, terminated, truncated, info = self.env.step(action)
        before, episode = self._potential, self._inner.episode
        if terminated:
            self._potential = float(reward)
        elif episode.session.sight is not self._sight:
            with contextlib.suppress(JudgeError):  # A later step pays what this one could not.
                self._potential = episode.appraise(self._judge).score / 100
            self._sight = episode.session.sight
        return (
            observation,
            self._potential - before,
            terminated,
            truncated,
            info | {"potential": self._potential},
        )
