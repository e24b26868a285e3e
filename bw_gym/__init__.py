"""A reinforcement-learning environment for 3D creation, on real Blender.

Importing this package registers `BlenderWorld-v0`. Everything heavier loads at first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from blender_server import Limits as Limits
    from bw_envs import Task as Task
    from bw_envs import list_tasks as list_tasks
    from bw_envs import register_family as register_family
    from bw_gym.agent import Agent as Agent
    from bw_gym.agent import Model as Model
    from bw_gym.chat import to_messages as to_messages
    from bw_gym.env import BlenderWorldEnv as BlenderWorldEnv
    from bw_gym.numeric import NumericTools as NumericTools
    from bw_gym.threaded import AsyncEnv as AsyncEnv
    from bw_gym.threaded import AsyncEnvs as AsyncEnvs
    from bw_gym.toolbox import tool_schemas as tool_schemas
    from bw_gym.unscored import UnscoredAsNaN as UnscoredAsNaN
    from bw_gym.vector import BlenderWorldVectorEnv as BlenderWorldVectorEnv

_HOMES = {
    "Agent": "bw_gym.agent",
    "AsyncEnv": "bw_gym.threaded",
    "AsyncEnvs": "bw_gym.threaded",
    "BlenderWorldEnv": "bw_gym.env",
    "BlenderWorldVectorEnv": "bw_gym.vector",
    "Limits": "blender_server",
    "Model": "bw_gym.agent",
    "NumericTools": "bw_gym.numeric",
    "Task": "bw_envs",
    "UnscoredAsNaN": "bw_gym.unscored",
    "list_tasks": "bw_envs",
    "register_family": "bw_envs",
    "to_messages": "bw_gym.chat",
    "tool_schemas": "bw_gym.toolbox",
}
__all__ = list(_HOMES)

gymnasium.register(
    "BlenderWorld-v0",
    entry_point="bw_gym.env:BlenderWorldEnv",
    vector_entry_point="bw_gym.vector:BlenderWorldVectorEnv",
)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'bw_gym' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
