"""An episode without a score, for callers to whom one env's exception would cost a whole batch."""

import math
from typing import Any

import gymnasium as gym

from bw_reward import JudgeError


class UnscoredAsNaN(gym.Wrapper):
    """Ends an episode that cannot be scored with a reward of NaN, where the env would raise `JudgeError`.

    That step repeats the last observation. Its info has `unscored` (True), `unscored_reason` and, if a
    submission was kept, `submission`.
    """

    _observation: Any = None
    _abandoned: str | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Starts an episode."""
        self._observation, info = self.env.reset(seed=seed, options=options)
        self._abandoned = None
        return self._observation, info

    def abandon(self, reason: str) -> None:
        """Makes the next step end the episode unscored, as when the policy's own server is down."""
        self._abandoned = reason

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        """Takes an action."""
        try:
            if self._abandoned is not None:
                raise JudgeError(self._abandoned)
            result = self.env.step(action)
        except JudgeError as error:
            info: dict[str, Any] = {"error": None, "images": [], "unscored": True}
            info["unscored_reason"] = str(error)
            if error.submission:
                info["submission"] = str(error.submission)
            return self._observation, math.nan, True, False, info
        self._observation = result[0]
        return result
