"""Cameras as plain data, and views fitted to a subject."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from blender_server.geometry.model import corners, enclose

DIRECTIONS = {
    "three_quarter": (35.0, 25.0),
    "front": (0.0, 0.0),
    "right": (90.0, 0.0),
    "back": (180.0, 0.0),
    "left": (270.0, 0.0),
    "top": (0.0, 90.0),
}
"""Named views as (azimuth, elevation) in degrees. Azimuth 0 looks from -Y, and 90 from +X."""


@dataclass(frozen=True, eq=False)
class View:
    """A camera that looks along its own -Z, with +Y up, as Blender's do.

    Attributes:
        matrix: Its rigid camera-to-world transform, 4x4.
        half_width: Half of the picture's longer side: at a distance of 1, or in metres if orthographic.
        shift: The lens shift, as a share of the longer side.
    """

    matrix: np.ndarray
    half_width: float = 0.36  # A 50 mm lens on a 36 mm sensor.
    orthographic: bool = False
    shift: tuple[float, float] = (0.0, 0.0)
    near: float = 0.01
    far: float = 1e5

    def same_as(self, other: "View") -> bool:
        """Whether both see exactly the same."""
        return self.to_wire() == other.to_wire()

    def to_wire(self) -> dict[str, Any]:
        """Returns it as JSON-like data."""
        return vars(self) | {"matrix": self.matrix.tolist(), "shift": list(self.shift)}

    @staticmethod
    def from_wire(data: dict[str, Any]) -> "View":
        """The inverse of `to_wire`."""
        return replace(View(**data), matrix=np.array(data["matrix"], float), shift=tuple(data["shift"]))


def look_at(eye: Any, target: Any, **lens: Any) -> View:
    """A level camera at `eye` that looks at `target`. Further arguments are `View`'s."""
    back = np.subtract(eye, target, dtype=float)
    back /= np.linalg.norm(back)
    level = math.hypot(back[0], back[1])
    x, y = (-back[1] / level, back[0] / level) if level > 1e-6 else (1.0, 0.0)
    matrix = np.eye(4)
    matrix[:3] = np.array([(x, y, 0), (-y * back[2], x * back[2], y * back[0] - x * back[1]), back, eye]).T
    return View(matrix, **lens)


def fit(
    box: np.ndarray,
    azimuth: float = 35.0,
    elevation: float = 25.0,
    *,
    orthographic: bool = False,
    margin: float = 1.08,
) -> View:
    """A square view from the given direction that just holds a (2, 3) box."""
    around, up = math.radians(azimuth), math.radians(elevation)
    back = np.array([math.sin(around) * math.cos(up), -math.cos(around) * math.cos(up), math.sin(up)])
    view = look_at(back, (0, 0, 0))
    centre = (box[0] + box[1]) / 2
    radius = max(float(np.linalg.norm(box[1] - centre)), 1e-4)
    local = (corners(box) - centre) @ view.matrix[:3, :3]
    reach = np.maximum(np.abs(local[:, :2]).max(axis=1) * margin, radius / 100)
    distance = 2 * radius if orthographic else float((reach / view.half_width + local[:, 2]).max())
    view.matrix[:3, 3] = centre + back * distance
    half_width = float(reach.max()) if orthographic else view.half_width
    return replace(
        view, half_width=half_width, orthographic=orthographic, near=radius / 500, far=radius * 1e4
    )


def subject_box(boxes: np.ndarray) -> np.ndarray:
    """The box around (n, 2, 3) object boxes, without floors that are far wider than what stands on them."""
    if not len(boxes):
        return np.array([(-1.0, -1.0, -1.0), (1.0, 1.0, 1.0)])
    size = boxes[:, 1] - boxes[:, 0]
    width = np.minimum(size[:, 0], size[:, 1])
    flat = size[:, 2] < 0.03 * width
    if flat.all() or not flat.any():
        return enclose(boxes)
    rest = enclose(boxes[~flat])
    floor = flat & (width > 1.5 * (rest[1] - rest[0])[:2].max())
    floor &= boxes[:, 0, 2] <= rest[0, 2] + 0.1 * (rest[1, 2] - rest[0, 2])
    return enclose(boxes[~floor])
