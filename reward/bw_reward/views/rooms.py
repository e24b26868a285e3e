"""Finds the inside of an interior, and places cameras within its walls."""

from dataclasses import dataclass, replace

import numpy as np

from blender_server.geometry.view import View, fit, look_at
from bw_reward.views.subject import Look, Subject

_AXES = np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)], float)
_SIDE = 24
_LEAST_HEIGHT = 1.5
_WIDE_LENS = 0.9  # 20 mm.


@dataclass(frozen=True)
class Room:
    """A space with walls round it.

    Attributes:
        eye: A free point in it.
        box: Its floor, ceiling and walls, as far as they are seen from there.
        seen: The instances that are seen from there.
    """

    eye: np.ndarray
    box: np.ndarray
    seen: np.ndarray


def room_at(subject: Subject, eye: np.ndarray) -> Room | None:
    """The room that a point lies in, if a person would fit there and something stands in it."""
    if (np.abs(eye - subject.box.mean(axis=0)) > 3 * subject.radius).any():
        return None
    depths, seen = [], []
    for axis in _AXES:
        look = subject.look(look_at(eye, eye + axis, half_width=1.0), _SIDE)
        # What is much further off than the subject is wide is a sky or a studio, not a wall.
        depths.append(np.where(look.depth < 3 * subject.radius, look.depth, np.nan))
        seen.append(look.raster.instance[look.raster.instance >= 0])
        if np.isnan([depth[_SIDE // 2 - 1] for depth in depths[:4]]).sum() > 0.3 * 4 * _SIDE:
            return None
    walls = 1 - np.isnan([depth[_SIDE // 2 - 1] for depth in depths[:4]]).mean()
    if np.isnan(depths[5]).all() or (np.isnan(depths[4]).mean() > 0.4 and walls < 0.95):
        return None
    bounds = [*(subject.box[1] - eye)[:2], *(eye - subject.box[0])[:2], subject.box[1, 2] - eye[2], 0]
    reach = [
        max(bound, 0.1) if np.isnan(depth).mean() > 0.6 else np.nanquantile(depth, 0.9)
        for depth, bound in zip(depths, bounds, strict=True)
    ]
    box = eye + np.array([(-reach[2], -reach[3], -reach[5]), (reach[0], reach[1], reach[4])])
    room = Room(eye, box, np.unique(np.concatenate(seen)))
    return room if np.ptp(box, axis=0).min() >= _LEAST_HEIGHT and len(contents(subject, room)) else None


def contents(subject: Subject, room: Room) -> np.ndarray:
    """The instances that stand in a room, without its walls, floor and ceiling."""
    boxes = subject.boxes[room.seen]
    within = ((room.box[0] < boxes.mean(axis=1)) & (boxes.mean(axis=1) < room.box[1])).all(axis=1)
    small = (boxes[:, 1] - boxes[:, 0] > 0.7 * np.ptp(room.box, axis=0)).sum(axis=1) < 2
    return room.seen[within & small]


def find_room(subject: Subject) -> Room | None:
    """The best furnished of the rooms that lie at a few places within the subject."""
    low, size = subject.box[0], np.ptp(subject.box, axis=0)
    height = min(0.6 * size[2], 1.7) if size[2] > _LEAST_HEIGHT else _LEAST_HEIGHT
    places = ((0.5, 0.5), (0.3, 0.3), (0.7, 0.7), (0.3, 0.7), (0.7, 0.3))
    rooms = [room_at(subject, low + np.array([x * size[0], y * size[1], height])) for x, y in places]
    return max(filter(None, rooms), key=lambda room: len(contents(subject, room)), default=None)


def from_walls(subject: Subject, room: Room) -> list[Look]:
    """Wide views across a room: from its corners, then from the middle of its walls."""
    size, middle = np.ptp(room.box, axis=0), room.box.mean(axis=0)
    target = np.array([*middle[:2], room.box[0, 2] + 0.33 * size[2]])
    looks = []
    for x, y in ((1, -1), (-1, 1), (-1, -1), (1, 1), (0, -1), (0, 1), (1, 0), (-1, 0)):
        wanted = middle + size * (0.42 * x, 0.42 * y, 0.17)
        if (way := np.linalg.norm(wanted - room.eye)) > 1e-3:  # Stop short of whatever stands between.
            free = subject.look(look_at(room.eye, wanted, half_width=0.03), 4).depth.min()
            wanted = room.eye + (wanted - room.eye) * min(1, 0.85 * free / way)
        looks.append(subject.look(look_at(wanted, target, half_width=_WIDE_LENS)))
    return looks


def cutaway(room: Room) -> View:
    """The room from above, clipped below its ceiling, which still casts its shade and bounces light."""
    view = fit(room.box, 0, 90, margin=1.02)
    return replace(view, near=float(view.matrix[2, 3] - room.box[1, 2] + 0.15 * np.ptp(room.box[:, 2])))
