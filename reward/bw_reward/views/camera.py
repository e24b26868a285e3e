"""A planned view."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from blender_server.geometry.view import View

AUTHOR = "author"


@dataclass(frozen=True)
class Camera:
    """One of the eight cameras.

    Attributes:
        name: Its kind and number, such as `wide_2`. `author` is the scene's own camera.
        view: Where it stands and what it sees, for a square picture.
    """

    name: str
    view: View

    def to_dict(self) -> dict[str, Any]:
        """Returns it as JSON data."""
        return {"name": self.name, "view": self.view.to_wire()}

    @staticmethod
    def from_dict(data: dict[str, Any]) -> "Camera":
        """The inverse of `to_dict`."""
        return Camera(data["name"], View.from_wire(data["view"]))


def alike(one: View, two: View, distance: float) -> bool:
    """Whether two cameras, `distance` from what they show, would give much the same picture."""
    facing = one.matrix[:3, 2] @ two.matrix[:3, 2] > np.cos(np.radians(15))
    near = np.linalg.norm(one.matrix[:3, 3] - two.matrix[:3, 3]) < 0.2 * distance
    return bool(facing and near and 0.7 < one.half_width / two.half_width < 1 / 0.7)
