"""Tells what a scene is about from its floors, backdrops and strays, and what a camera sees of it."""

from dataclasses import dataclass

import numpy as np

from blender_server.geometry.model import Part, enclose
from blender_server.geometry.raster import Raster, rasterize
from blender_server.geometry.view import View
from bw_reward.scene import Scene

SIDE = 64
LEAST_SHARE = 0.004

_MAX_STAGE = 16


@dataclass(frozen=True)
class Look:
    """A small z-buffer of a view, and which of its pixels show the subject."""

    raster: Raster
    shown: np.ndarray

    @property
    def view(self) -> View:
        """The camera."""
        return self.raster.view

    @property
    def share(self) -> float:
        """The part of the picture that the subject fills."""
        return float(self.shown.mean())

    @property
    def depth(self) -> np.ndarray:
        """Each pixel's distance along the line of sight; infinite for the background."""
        return self.raster.depth

    @property
    def distance(self) -> float:
        """How far away the subject is, where it is seen."""
        return float(np.median(self.depth[self.shown])) if self.shown.any() else self.view.near

    def points(self) -> np.ndarray:
        """Where in the world each pixel of the subject lies."""
        rows, columns = np.nonzero(self.shown)
        view, side, depth = self.view, len(self.shown), self.depth[self.shown]
        across = np.stack([(columns + 0.5) / side - 0.5, 0.5 - (rows + 0.5) / side], axis=1) + view.shift
        across *= 2 * view.half_width * (1 if view.orthographic else depth[:, None])
        return np.column_stack([across, -depth]) @ view.matrix[:3, :3].T + view.matrix[:3, 3]


class Subject:
    """A scene's instances, counted as `rasterize` counts them.

    Attributes:
        boxes: Each instance's box in the world.
        chosen: Whether it belongs to the subject.
        box: The box around the subject.
        radius: Half of that box's diagonal.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self._drawables = [item.drawable for item in scene.bodies]
        parts = scene.parts
        self.boxes = np.concatenate([np.empty((0, 2, 3)), *map(_instance_boxes, parts)])
        visible = [any(surface.visible for surface in part.surfaces) for part in parts]
        self.chosen = np.repeat(np.array(visible, bool), [len(part.matrices) for part in parts])
        self.chosen &= (np.abs(self.boxes) < 1e12).all(axis=(1, 2))
        for left_out in (_strays, _stage, _strays):
            if self.chosen.sum() > 1:
                self.chosen[np.flatnonzero(self.chosen)[left_out(self.boxes[self.chosen])]] = False
        self.box = (
            enclose(self.boxes[self.chosen]) if self.chosen.any() else np.array([[-1.0] * 3, [1.0] * 3])
        )
        self.radius = max(float(np.linalg.norm(self.box[1] - self.box[0])) / 2, 1e-4)

    def look(self, view: View, side: int = SIDE) -> Look:
        """What a camera sees."""
        raster = rasterize(self._drawables, view, side)
        return Look(raster, np.append(self.chosen, False)[raster.instance])

    def shows(self, look: Look) -> bool:
        """Whether the subject is in the picture, and not pressed against the lens."""
        return look.share >= LEAST_SHARE and look.distance > 1e-3 * self.radius


def _instance_boxes(part: Part) -> np.ndarray:
    if len(part.matrices) == 1:
        return part.bounds()[None]
    low, high = part.mesh.box
    with np.errstate(all="ignore"):
        centres = part.matrices[:, :3, :3] @ ((low + high) / 2) + part.matrices[:, :3, 3]
        reach = np.abs(part.matrices[:, :3, :3]) @ ((high - low) / 2)
        return np.stack([centres - reach, centres + reach], axis=1)


def _strays(boxes: np.ndarray) -> np.ndarray:
    """The few small things that lie far from all the rest."""
    centres, sizes = boxes.mean(axis=1), np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1)
    away = np.linalg.norm(centres - np.median(centres, axis=0), axis=1)
    usual = np.quantile(away + sizes / 2, 0.8, method="lower")
    return np.flatnonzero(away - sizes > 6 * usual)


def _stage(boxes: np.ndarray) -> np.ndarray:
    """The largest things, as far as each is a floor, a backdrop or a dome to all that is smaller."""
    order = np.argsort(-np.linalg.norm(boxes[:, 1] - boxes[:, 0], axis=1), kind="stable")
    for count in range(min(_MAX_STAGE, len(boxes) - 1), 0, -1):
        rest = enclose(boxes[order[count:]])
        if all(_sets_off(box, rest) for box in boxes[order[:count]]):
            return order[:count]
    return order[:0]


def _sets_off(box: np.ndarray, rest: np.ndarray) -> bool:
    size, inner = box[1] - box[0], rest[1] - rest[0]
    middle = (np.abs(rest.mean(axis=0) - box.mean(axis=0)) < 0.4 * size)[:2].all()
    if size[:2].max() < 1.8 * inner[:2].max():
        return False
    # A table top is no floor to what lies beneath it, but the ground is one to whatever is sunk into it.
    floor = size[2] < 0.25 * size[:2].min() and (box[0, 2] < rest[1, 2] or size[:2].min() > 10 * inner.max())
    wall = (
        size[:2].min() < 0.05 * np.sort(size)[1] and size[2] > inner[2] and inner[:2].min() > size[:2].min()
    )
    # A dome reaches down past what it covers, which a lampshade does not.
    dome = middle and box[1, 2] > rest[1, 2] and box[0, 2] <= rest[0, 2] + 0.25 * inner[2]
    return bool(floor or wall or dome)
