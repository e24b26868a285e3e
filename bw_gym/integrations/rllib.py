"""RLlib's new API stack on the native vector env. It needs the `rllib` extra."""

import logging
from typing import Any, TypeVar

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms import AlgorithmConfig
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner
from ray.rllib.env.single_agent_episode import SingleAgentEpisode

from blender_server.pool import close_shared_pool
from bw_gym.threaded import thread_share

Config = TypeVar("Config", bound=AlgorithmConfig)

_log = logging.getLogger(__name__)
_PARTS = ("score", "rubric", "dimension")
_NO_TIMEOUT = 7 * 24 * 3600.0


def configure(config: Config, **options: Any) -> Config:
    """Points an algorithm's config at BlenderWorld, and returns it.

    Each runner gets the native vector env, and is a `BlenderWorldEnvRunner`. Sampling has no time limit, since
    the env enforces its own, and past RLlib's a training step learns nothing.

    Args:
        config: Such as `PPOConfig()`.
        **options: Those of `BlenderWorldVectorEnv`.
    """
    return (
        config.environment("BlenderWorld-v0", env_config=options, disable_env_checking=True)
        .env_runners(
            env_runner_cls=BlenderWorldEnvRunner,
            gym_env_vectorize_mode=gym.VectorizeMode.VECTOR_ENTRY_POINT,
            episodes_to_numpy=False,
            sample_timeout_s=_NO_TIMEOUT,
        )
        # Every iteration waits this long for each lost runner, and by default for half a minute.
        .fault_tolerance(env_runner_health_probe_timeout_s=1.0)
        .evaluation(evaluation_sample_timeout_s=_NO_TIMEOUT)
    )


class BlenderWorldEnvRunner(SingleAgentEnvRunner):
    """An EnvRunner that returns only whole, scored episodes.

    An episode that is under way when a sample is full goes on in the next one, so no work is thrown away. An
    unscored one is dropped, from the sample and from the return's mean.

    Its metrics, under "blender_world", are the means of `score`, `rubric`, `dimension`, `perfect` (all 0 to
    100) and of each rating, and the count of `unscored` episodes.

    Attributes:
        unscored: How many episodes it has dropped.
    """

    def __init__(self, *, config: AlgorithmConfig, **arguments: Any) -> None:
        self.unscored = 0
        self._begun: dict[str, SingleAgentEpisode] = {}
        super().__init__(config=config, **arguments)
        if config.seed is not None:
            # RLlib gives runners n, n + 1, ... and so does a vector env its envs, which would then be twins.
            entropy = np.random.SeedSequence([config.seed, self.worker_index or 0, config.in_evaluation])
            self._seed = int(entropy.generate_state(1)[0])

    def make_env(self) -> None:
        """Makes the vector env. That of a remote runner shares out only the cores that Ray reserved for it."""
        if self.worker_index and self.config.env_config.get("threads") is None:
            cores = max(1, int(self.config.num_cpus_per_env_runner))
            self.config.env_config["threads"] = thread_share(self.config.num_envs_per_env_runner, cores)
        super().make_env()

    def stop(self) -> None:
        """Closes the envs. A remote runner also ends its zygote, which Ray would kill before it could clean up."""
        super().stop()
        if self.worker_index:
            close_shared_pool()

    def _sample(
        self,
        *,
        num_timesteps: int | None = None,
        num_episodes: int | None = None,
        explore: bool,
        random_actions: bool = False,
        force_reset: bool = False,
    ) -> list[SingleAgentEpisode]:
        ended: list[SingleAgentEpisode] = []
        force_reset = force_reset or self.config.in_evaluation  # Earlier weights must not be measured.
        # Unscored episodes count as well, so that sampling returns while a judge is down.
        while (steps := (num_timesteps or 0) - sum(map(len, ended))) > 0 or len(ended) < (num_episodes or 0):
            under_way = sum(map(len, self._begun.values()))
            options = {"explore": explore, "random_actions": random_actions, "force_reset": force_reset}
            ended += self._join(super()._sample(num_timesteps=max(steps - under_way, 1), **options))
            force_reset = False
        scored = [episode for episode in ended if self._report(episode)]
        self._done_episodes_for_metrics += scored
        return scored

    def _join(self, chunks: list[SingleAgentEpisode]) -> list[SingleAgentEpisode]:
        """Adds chunks to their episodes, and returns those that have ended."""
        # The base class has queued the chunks for its metrics, which get whole episodes instead.
        self._ongoing_episodes_for_metrics.clear()
        del self._done_episodes_for_metrics[
            len(self._done_episodes_for_metrics) - sum(chunk.is_done for chunk in chunks) :
        ]
        for chunk in chunks:
            if (episode := self._begun.setdefault(chunk.id_, chunk)) is not chunk:
                episode.concat_episode(chunk)
        ended = [episode for episode in self._begun.values() if episode.is_done]
        alive = {episode.id_ for episode in self._ongoing_episodes if episode is not None}
        self._begun = {name: episode for name, episode in self._begun.items() if name in alive}
        return ended

    def _report(self, episode: SingleAgentEpisode) -> bool:
        """Logs an episode's grade, and tells whether it may be trained on."""
        info = episode.get_infos(-1)
        unscored = bool(info.get("unscored"))
        self.metrics.log_value(("blender_world", "unscored"), int(unscored), reduce="sum")
        if unscored:
            self.unscored += 1
            _log.warning("An unscored episode was dropped: %s", info["unscored_reason"])
        elif grade := info.get("grade"):
            values = {name: grade[name] for name in _PARTS} | {"perfect": 100 * grade["perfect"]}
            window = self.config.metrics_num_episodes_for_smoothing
            for name, value in (values | grade["dimensions"]).items():
                self.metrics.log_value(("blender_world", name), float(value), reduce="mean", window=window)
        return not unscored
