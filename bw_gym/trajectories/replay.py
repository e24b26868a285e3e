"""Runs a recorded episode again."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from blender_server.sight import Sight
from bw_gym.episode import Episode
from bw_gym.settings import Settings
from bw_gym.snapshot import Snapshot
from bw_gym.trajectories import layout
from bw_gym.trajectories.reader import Step, Trajectory
from bw_reward import Judge, LocalJudge


@dataclass(frozen=True)
class Difference:
    """Where a replay first left the recording.

    Attributes:
        step: The step's index.
        what: "error", "result", "scene", "frame" or "reward".
    """

    step: int
    what: str
    recorded: str
    replayed: str


@contextmanager
def restarted(
    trajectory: Trajectory, judge: Judge | None = None, sandbox: bool = True, **changes: object
) -> Iterator[Episode]:
    """The episode at its start, with its settings but for `changes`. A log never decides about the sandbox."""
    recorded = trajectory.header.get("settings", {})
    ours = {"sandbox": sandbox, "log_dir": None, "render_mode": None, "threads": None}
    settings = Settings.checked(**recorded | ours | changes)
    path = trajectory.folder / layout.SNAPSHOT
    start = Snapshot.from_bytes(path.read_bytes()) if path.exists() else None
    episode = Episode(trajectory.task, trajectory.about.variant, settings, judge, None, start)
    try:
        yield episode
    finally:
        episode.close()


def action_of(step: Step) -> object:
    """The action that repeats a step."""
    return {"name": step.tool, "arguments": step.arguments} if step.tool else step.action


def replay(trajectory: Trajectory, sandbox: bool = True) -> Difference | None:
    """Takes the same actions again, and returns the first difference. No model is called.

    The reward is compared only where it came from the local judge.
    """
    local = trajectory.grade and trajectory.grade.judge == LocalJudge.name and trajectory.task.load_target
    with restarted(trajectory, LocalJudge() if local else None, sandbox) as episode:
        for step in trajectory.steps:
            reward = 0.0
            if step is trajectory.steps[0]:
                observation, info = episode.first()
            else:
                observation, reward, info = episode.step(action_of(step))
            texts = {
                "error": (
                    str(step.error and step.error["kind"]),
                    str(info["error"] and info["error"]["kind"]),
                ),
                # A malformed action may have been any object, of which only a description is recorded.
                "result": (
                    step.result,
                    observation["result"] if step.tool or not step.error else step.result,
                ),
                "scene": (step.scene_text, observation["scene"]),
            }
            if "grade" in info:
                texts["reward"] = (str(trajectory.result["reward"]), str(reward))
            for what, (recorded, replayed) in texts.items():
                if recorded != replayed:
                    return Difference(step.index, what, *_around_first_difference(recorded, replayed))
            if (frame := step.frame) is not None and not Sight("", frame).same_as(
                Sight("", observation["frame"])
            ):
                share = np.mean((frame != observation["frame"]).any(axis=2))
                return Difference(step.index, "frame", "", f"{share:.1%} of the pixels differ")
    return None


def _around_first_difference(one: str, two: str) -> tuple[str, str]:
    at = next((n for n, (a, b) in enumerate(zip(one, two, strict=False)) if a != b), min(len(one), len(two)))
    return one[max(at - 80, 0) : at + 80], two[max(at - 80, 0) : at + 80]
