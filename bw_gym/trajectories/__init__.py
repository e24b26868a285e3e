"""Recorded episodes: writing, reading, replaying and exporting them. docs/trajectories.md has the format."""

from bw_gym.trajectories.reader import Step, Trajectory, read_log

__all__ = ["Step", "Trajectory", "read_log"]
