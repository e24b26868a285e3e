"""Tasks: the built-in seeded families, and loaders for the benchmark's and for users' own."""

from bw_envs.registry import Family, families, list_tasks, load_task, register_family
from bw_envs.task import CATEGORIES, Action, Task

__all__ = ["CATEGORIES", "Action", "Family", "Task", "families", "list_tasks", "load_task", "register_family"]
