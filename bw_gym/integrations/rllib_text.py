"""Rollouts of text policies, such as the model agent, on RLlib's EnvRunners."""

import json
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import gymnasium as gym
import numpy as np
from ray.rllib.algorithms import AlgorithmConfig
from ray.rllib.connectors.connector_v2 import ConnectorV2
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.env_runner_group import EnvRunnerGroup
from ray.rllib.env.single_agent_episode import SingleAgentEpisode
from ray.rllib.utils.metrics.metrics_logger import MetricsLogger

from bw_gym.agent import ModelError, ModelSetupError
from bw_gym.integrations.rllib import configure

Policy = Callable[[Mapping[str, Any], Mapping[str, Any]], Any]
MakePolicy = Callable[[gym.Env], Policy]

_POLL_SECONDS = 0.05
_PROBE_SECONDS = 5.0


class _Situations(ConnectorV2):
    """Hands the module each env with its latest observation and info, unbatched, so that text stays whole."""

    def __init__(self, env: Any = None, *_: Any, **__: Any) -> None:
        super().__init__()
        self._envs = env.unwrapped.envs if env else []

    def __call__(self, *, episodes: list[SingleAgentEpisode], **_: Any) -> dict[str, Any]:
        situations = [
            None if episode.is_done else (env, episode.t, episode.get_observations(-1), episode.get_infos(-1))
            for env, episode in zip(self._envs, episodes, strict=True)
        ]
        return {"situations": situations}


class TextModule(TorchRLModule):
    """Asks a policy for each env's action, all at once. `model_config["make_policy"]` makes one per episode."""

    def setup(self) -> None:
        """It has no weights."""
        self._policies: dict[gym.Env, Policy] = {}

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        with ThreadPoolExecutor(len(batch["situations"])) as threads:
            return {Columns.ACTIONS: np.fromiter(threads.map(self._act, batch["situations"]), dtype=object)}

    def _act(self, situation: Any) -> str:
        if situation is None:  # The next step resets this env, and ignores its action.
            return ""
        env, steps, obs, info = situation
        if not steps:
            self._policies[env] = self.model_config["make_policy"](env)
        try:
            action = self._policies[env](obs, info)
        except ModelSetupError:
            raise
        except ModelError as error:
            env.abandon(str(error))
            return ""
        return action if isinstance(action, str) else json.dumps(action, ensure_ascii=False)


class _TextConfig(AlgorithmConfig):
    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(TextModule)


def text_config(make_policy: MakePolicy, **options: Any) -> AlgorithmConfig:
    """The config of EnvRunners that roll out a text policy.

    Args:
        make_policy: Given the env at the start of an episode, returns a function from an observation and its
            info to an action. For the model agent it is `functools.partial(Agent, Model(...))`.
        **options: Those of `BlenderWorldVectorEnv`.
    """
    return (
        configure(_TextConfig(), **options)
        .env_runners(
            env_to_module_connector=_Situations,
            add_default_connectors_to_env_to_module_pipeline=False,
            add_default_connectors_to_module_to_env_pipeline=False,
        )
        .rl_module(rl_module_spec=RLModuleSpec(TextModule, model_config={"make_policy": make_policy}))
    )


class Rollouts:
    """Remote EnvRunners that each deliver episodes at their own pace. It is a context manager.

    The episodes that a lost node was working on are begun anew on the others, and its runners come back when
    the cluster has room.

    Args:
        config: From `text_config`, with `num_env_runners` of at least 1.
        patience: The seconds to wait while no runner is alive.

    Attributes:
        unscored: How many episodes were dropped for want of a score.
    """

    def __init__(self, config: AlgorithmConfig, patience: float = 600.0) -> None:
        if not config.num_env_runners:
            raise ValueError("Rollouts needs remote runners: config.env_runners(num_env_runners=N).")
        self._group = EnvRunnerGroup(config=config, local_env_runner=False, validate_env=None)
        self._patience = patience
        self._metrics = MetricsLogger(root=True)
        self._next_probe = 0.0
        self._busy: set[int] = set()
        self._ready: deque[SingleAgentEpisode | None] = deque()
        self.unscored = 0

    def sample(self, episodes: int) -> Iterator[SingleAgentEpisode]:
        """Plays so many episodes, and yields the scored ones as they end.

        Raises:
            RuntimeError: If no runner is alive for `patience` seconds.
        """
        for wanted in range(episodes, 0, -1):
            deadline = time.monotonic() + self._patience
            while not self._ready:
                if self._dispatch(wanted):
                    deadline = time.monotonic() + self._patience
                elif time.monotonic() > deadline:
                    raise RuntimeError(f"No EnvRunner has been alive for {self._patience:g} s.")
                self._collect()
            if (episode := self._ready.popleft()) is None:
                self.unscored += 1
            else:
                yield episode

    def metrics(self) -> dict[str, Any]:
        """RLlib's metrics of all runners since the last call. The score's parts are under "blender_world"."""
        return self._metrics.compile()

    def close(self) -> None:
        """Stops the runners."""
        self._group.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _dispatch(self, wanted: int) -> bool:
        """Gives idle runners work, and tells whether any runner is alive."""
        if time.monotonic() > self._next_probe:
            self._group.probe_unhealthy_env_runners(_PROBE_SECONDS / 10)
            self._next_probe = time.monotonic() + _PROBE_SECONDS
        healthy = set(self._group.healthy_worker_ids())
        self._busy &= healthy
        for runner in sorted(healthy - self._busy)[: max(wanted - len(self._busy), 0)]:
            if self._group.foreach_env_runner_async(_play, remote_worker_ids=[runner]):
                self._busy.add(runner)
        return bool(healthy)

    def _collect(self) -> None:
        results = self._group.fetch_ready_async_reqs(timeout_seconds=_POLL_SECONDS)
        for runner, result in results:
            self._busy.discard(runner)
            if isinstance(result, str):
                raise RuntimeError(f"The rollout failed on EnvRunner {runner}:\n{result}")
            episodes, metrics = result
            self._ready += episodes
            self._metrics.aggregate([metrics])
        if not self._busy and not results:
            time.sleep(_POLL_SECONDS)


def _play(runner: Any) -> Any:
    """Runs on a runner. A fault in the policy comes back as text, since RLlib would restart it without end."""
    try:
        before = runner.unscored
        episodes = runner.sample(num_episodes=1)
        return episodes + [None] * (runner.unscored - before), runner.get_metrics()
    except Exception:
        return traceback.format_exc()
