"""Blender as a service.

The caller's side (`pool`, `client`, `session`, `workspace`) never imports bpy. `zygote` loads Blender once
and forks a `worker` per episode or judging, which `sandbox` confines. `geometry` serves both sides.
"""

from blender_server.errors import Fault, ServerError, SetupError
from blender_server.limits import Limits

__all__ = ["Fault", "Limits", "ServerError", "SetupError"]
