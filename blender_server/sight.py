"""A worker's observation, validated."""

from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from blender_server.errors import Fault
from blender_server.limits import MAX_SCENE_CHARS


class _SceneText(msgspec.Struct):
    objects: msgspec.Raw


_check_scene = msgspec.json.Decoder(_SceneText).decode  # It checks all of the text, and builds nothing.


@dataclass(frozen=True)
class Sight:
    """What can be seen of a scene: its JSON text, and the solid frame if there is one."""

    scene: str
    frame: np.ndarray | None

    def same_as(self, other: "Sight") -> bool:
        """Whether both show the same, but for a few pixels where faces coincide."""
        if self.frame is None or other.frame is None:
            return self.scene == other.scene
        return self.scene == other.scene and bool(np.mean(self.frame != other.frame) < 0.002)

    @staticmethod
    def read(seen: Any, size: int | None, earlier: np.ndarray | None) -> "Sight":
        """Checks what a worker sent. It sends no frame where that is the same as the `earlier` one.

        Raises:
            Fault: If it is not the scene's JSON and a frame of that size.
        """
        try:
            scene, frame = seen
            _check_scene(scene)
            frame = earlier if frame is None else frame
            fits = size is None if frame is None else (frame.shape, frame.dtype) == ((size, size, 3), "uint8")
            if fits and isinstance(scene, str) and len(scene) <= MAX_SCENE_CHARS:
                return Sight(scene, frame)
        except (TypeError, ValueError, AttributeError, RecursionError, msgspec.DecodeError):
            pass
        raise Fault("crash", "Blender sent an observation that cannot be read.")
