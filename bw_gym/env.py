"""The Gymnasium environment."""

import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from blender_server import Limits
from blender_server.limits import MAX_RESULT_CHARS, MAX_SCENE_CHARS
from bw_envs import Task, load_task
from bw_envs.registry import TaskName
from bw_envs.task import MAX_BRIEF_CHARS
from bw_gym.episode import Episode, Observation
from bw_gym.settings import Settings
from bw_gym.snapshot import Snapshot
from bw_gym.spaces import ToolCall, Unicode
from bw_reward import Judge, make_judge

_RESET_OPTIONS = ("task", "variant", "snapshot")


class BlenderWorldEnv(gym.Env[Observation, Any]):
    """Build a 3D scene to a brief, by calling tools in a real, confined Blender.

    ## Action space
    One tool call, `{"name": ..., "arguments": {...}}`, as a dict or as JSON text. `bw_gym.tool_schemas()`
    lists the tools. A call that is malformed, raises, hangs or crashes gives an observation like any other.

    ## Observation space
    `brief`, `result` (the last tool's output or error) and `scene` (JSON) are text. `frame` and `reference`
    are RGB. `steps_left` is an integer.

    ## Rewards
    0 until the end, then the benchmark's composite divided by 100. If the judge fails, `step` raises
    `bw_reward.JudgeError` instead of returning a number.

    ## Starting state
    An empty scene, or the task's start file. The seed picks the task from a list, and its variant.
    `options={"task": ..., "variant": ...}` picks them outright, and `options={"snapshot": ...}` goes on
    from where `snapshot()` was called.

    ## Episode end
    At `submit`, or after `max_steps` actions. Both set `terminated`, since the reward is final.

    Args:
        task: A family's name, a task's id in `dataset`, a folder, a `Task`, or a list of them to draw from.
        dataset: A folder with the benchmark's tasks, in its flat or its Harbor layout.
        judge: "local", "openai:MODEL" or a `bw_reward.Judge`.
        profile: The evidence for a model judge: "fast" or "paper".
        renderer: What makes `frame`: "solid" (a z-buffer), "cycles", or None for a black frame.
        device: "cpu", or "auto" to let Cycles use a GPU.
        frame_size: The side of `frame` and `reference` in pixels.
        max_steps: The actions in an episode. By default the task's.
        step_timeout: The seconds that one action may take. By default the task's.
        log_dir: A folder in which to record every episode. Many envs and processes may share it.
        sandbox: Whether the policy's code is confined. Turn it off only for code that you trust.
        threads: The most threads that this env's Blender computes on. By default, all cores.
        limits: Caps on memory and disk.
        render_mode: "rgb_array" makes `render()` return the frame.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        task: TaskName | Sequence[TaskName] = "caster_stool",
        *,
        dataset: str | os.PathLike[str] | None = None,
        judge: str | Judge = "local",
        profile: str = "fast",
        renderer: str | None = "solid",
        device: str = "cpu",
        frame_size: int = 256,
        max_steps: int | None = None,
        step_timeout: float | None = None,
        log_dir: str | os.PathLike[str] | None = None,
        sandbox: bool = True,
        threads: int | None = None,
        limits: Limits | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.settings = Settings.checked(
            profile=profile,
            renderer=renderer,
            device=device,
            frame_size=frame_size,
            max_steps=max_steps,
            step_timeout=step_timeout,
            log_dir=log_dir and Path(log_dir).expanduser().absolute(),
            sandbox=sandbox,
            threads=threads,
            limits=limits,
            render_mode=render_mode,
        )
        self.render_mode = render_mode
        self.judge = make_judge(judge)
        self._dataset = dataset
        self._choices: list[Any] = list(task) if isinstance(task, list | tuple) else [task]
        if not self._choices:
            raise ValueError("The list of tasks is empty.")
        # Held, so that the next env in this process finds them made.
        self._first_tasks = [self._load(choice, 0) for choice in self._choices]
        self._episode: Episode | None = None
        side = self.settings.frame_size
        self.action_space = ToolCall()
        self.observation_space = gym.spaces.Dict(
            brief=Unicode(MAX_BRIEF_CHARS),
            frame=gym.spaces.Box(0, 255, (side, side, 3), np.uint8),
            reference=gym.spaces.Box(0, 255, (side, side, 3), np.uint8),
            result=Unicode(MAX_RESULT_CHARS),
            scene=Unicode(MAX_SCENE_CHARS),
            steps_left=gym.spaces.Box(0, 1_000_000, (), np.int64),
        )

    @property
    def task(self) -> Task:
        """The current episode's task. Before the first reset, variant 0 of the first task."""
        return self._episode.task if self._episode else self._first_tasks[0]

    @property
    def episode(self) -> Episode:
        """The current episode."""
        if self._episode is None:
            raise gym.error.ResetNeeded("Call reset() first.")
        return self._episode

    @property
    def workspace(self) -> Path:
        """The policy's working folder. It lasts until the next reset."""
        return self.episode.session.workspace

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Starts an episode in a new fork of Blender. The first reset in a process also starts Blender."""
        super().reset(seed=seed)
        options = {name: value for name, value in (options or {}).items() if value is not None}
        if unknown := options.keys() - _RESET_OPTIONS:
            raise ValueError(
                f"Unknown reset options {sorted(unknown)}; there are {', '.join(_RESET_OPTIONS)}."
            )
        choice = self._choices[self.np_random.integers(len(self._choices))]
        drawn = int(self.np_random.integers(2**31)) if seed is None else seed
        snapshot = None
        if "snapshot" in options:
            if len(options) > 1:
                raise ValueError("A snapshot brings its own task and variant. Pass it alone.")
            snapshot = Snapshot.from_bytes(
                options["snapshot"], [c for c in self._choices if isinstance(c, Task)]
            )
            options = {"task": snapshot.task, "variant": snapshot.variant}
        variant = operator.index(options.get("variant", drawn))
        if not 0 <= variant < 2**63:
            raise ValueError(f"A seed or a variant must be from 0 to 2**63 - 1, not {variant}.")
        task = self._load(options.get("task", choice), variant)
        episode = Episode(task, variant, self.settings, self.judge, seed, snapshot)
        self.close()
        self._episode = episode
        return episode.first()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Runs one tool call."""
        observation, reward, info = self._running().step(action)
        return observation, reward, self.episode.over, False, info

    def snapshot(self) -> bytes:
        """Returns the scene, the workspace, the task and the step count, for a reset here or anywhere else.

        The bytes hold the hidden criteria, so keep them from the policy.
        """
        return self._running().snapshot().to_bytes()

    def note(
        self, messages: Sequence[Any] = (), usage: Mapping[str, int] | None = None, model: str | None = None
    ) -> None:
        """Records with the next step what a model said, and its `input_tokens` and `output_tokens`.

        Without `log_dir` it does nothing.
        """
        if recorder := self.episode.recorder:
            recorder.note(list(messages), usage or {}, model)

    def render(self) -> Any:
        """Returns the current frame if `render_mode` is "rgb_array"."""
        return self.episode.frame.copy() if self.render_mode else None

    def close(self) -> None:
        """Ends the episode's worker and removes its workspace."""
        if self._episode:
            self._episode.close()
        self._episode = None

    def _running(self) -> Episode:
        if self.episode.over:
            raise gym.error.ResetNeeded("The episode has ended. Call reset().")
        return self.episode

    def _load(self, choice: TaskName, variant: int) -> Task:
        task = load_task(choice, variant, self._dataset)
        self.judge.accept(task)
        return task
