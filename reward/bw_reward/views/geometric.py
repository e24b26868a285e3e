"""The default planner: eight complementary cameras from geometry alone, the same ones every time."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from blender_server.geometry.view import View, fit, look_at
from bw_reward.profiles import VIEW_COUNT
from bw_reward.views import rooms
from bw_reward.views.camera import AUTHOR, Camera, alike
from bw_reward.views.subject import Look, Subject

# Degrees round from the author's camera, and up. No two are mirror images, in case the subject is symmetric.
_ROUND = ((65, 16), (150, 30), (235, 10), (305, 42), (0, 22))
_SPARE = tuple((turn + 20 * up // 25, up) for up in (25, 50, 5, 75) for turn in range(0, 360, 45))
_DETAILS = 2
_MAX_POINTS = 400
_MAX_BOXES = 20_000


class Plan:
    """Cameras of which each shows the subject, and no two are alike."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.cameras: list[Camera] = []
        self.looks: list[Look] = []
        self._counts: Counter[str] = Counter()

    def add(self, kind: str, look: Look, unseen: bool = False) -> bool:
        """Takes a view if there is room and it qualifies. With `unseen` it need not show the subject."""
        distance = look.distance if look.shown.any() else self.subject.radius
        repeats = any(alike(look.view, each.view, distance) for each in self.cameras)
        if len(self.cameras) == VIEW_COUNT or repeats or not (unseen or self.subject.shows(look)):
            return False
        self._counts[kind] += 1
        self.cameras.append(Camera(kind if kind == AUTHOR else f"{kind}_{self._counts[kind]}", look.view))
        self.looks.append(look)
        return True

    def fill(self, kind: str, looks: Iterator[Look], total: int, unseen: bool = False) -> None:
        """Takes views until there are `total` in all."""
        while len(self.cameras) < total and (look := next(looks, None)):
            self.add(kind, look, unseen)


def plan(subject: Subject) -> list[Camera]:
    """Places the eight cameras."""
    chosen, azimuth, room = Plan(subject), 35.0, None
    own = subject.scene.camera
    # Hair and volumes are not in the z-buffer, so where it is empty the author knows best.
    if (
        own
        and np.isfinite(own.matrix).all()
        and chosen.add(AUTHOR, subject.look(own), not subject.chosen.any())
    ):
        azimuth = math.degrees(math.atan2(own.matrix[0, 2], -own.matrix[1, 2]))
        room = rooms.room_at(subject, own.matrix[:3, 3])
    outside = (_wide(subject, azimuth + turn, up) for turn, up in _ROUND)
    wide = VIEW_COUNT - _DETAILS
    if room:
        indoors = True
    else:
        room = rooms.find_room(subject) if subject.chosen.any() else None
        indoors = bool(room and not chosen.cameras)
        chosen.fill("wide", outside, (1 if indoors else wide - 3) if room else wide - 1)
    if room:
        chosen.fill("interior", iter(rooms.from_walls(subject, room)), wide - 1)
    if room and indoors:
        chosen.add("cutaway", subject.look(rooms.cutaway(room)))
    else:
        chosen.add("overview", _wide(subject, azimuth + 20, 66, margin=1.6))
    chosen.fill("detail", _close_ups(subject, list(chosen.looks), room if indoors else None), VIEW_COUNT)
    for unseen in (False, True):  # A scene with next to nothing in it still gets its eight views.
        spare = (_wide(subject, azimuth + turn, up) for turn, up in _SPARE)
        chosen.fill("wide", spare, VIEW_COUNT, unseen)
    return chosen.cameras


def _wide(subject: Subject, azimuth: float, elevation: float, margin: float = 1.06) -> Look:
    """A fitted view. Where a hill or a backdrop is in the way it rises, or else clips through."""
    view = _fitted(subject, azimuth, elevation, margin)
    ahead = float(np.linalg.norm(view.matrix[:3, 3] - subject.box.mean(axis=0))) - subject.radius
    plain, clipped = subject.look(view), subject.look(replace(view, near=max(ahead, view.near)))
    if plain.share >= 0.7 * clipped.share and subject.shows(plain):
        return plain
    raised = subject.look(_fitted(subject, azimuth, min(elevation + 22, 85), margin))
    return raised if raised.share >= 0.7 * clipped.share else clipped


def _fitted(subject: Subject, azimuth: float, elevation: float, margin: float) -> View:
    """The corners of the subject's box are mostly empty, so the lens closes in on the boxes of its parts."""
    view = fit(subject.box, azimuth, elevation)
    boxes = subject.boxes[subject.chosen] if 0 < subject.chosen.sum() <= _MAX_BOXES else subject.box[None]
    corners = boxes[:, list(itertools.product((0, 1), repeat=3)), (0, 1, 2)].reshape(-1, 3)
    local = (corners - view.matrix[:3, 3]) @ view.matrix[:3, :3]
    reach = float(np.abs(local[:, :2] / local[:, 2:]).max())
    return replace(view, half_width=max(reach, 0.1) * margin)


def _close_ups(subject: Subject, looks: list[Look], room: rooms.Room | None) -> Iterator[Look]:
    """Moves in on the places where the wide views show most edges, along lines of sight known to be clear."""
    radius = float(np.linalg.norm(np.ptp(room.box, axis=0))) / 2 if room else subject.radius
    found = [
        (look.points(), _busyness(look), look.raster.instance[look.shown], np.full(look.shown.sum(), number))
        for number, look in enumerate(looks)
    ]
    if not found:
        return
    points, weights, instances, sources = map(np.concatenate, zip(*found, strict=True))
    kept = np.flatnonzero(np.isin(instances, rooms.contents(subject, room)) if room else weights > 0)
    kept = kept[:: len(kept) // _MAX_POINTS + 1]
    points, weights, instances, sources = points[kept], weights[kept], instances[kept], sources[kept]
    sizes = np.linalg.norm(np.ptp(subject.boxes[instances], axis=1), axis=1)
    weights *= np.clip(radius / (sizes + 1e-12), 1, 6)  # Small parts are those that wide views show worst.
    apart = np.linalg.norm(points[:, None] - points, axis=2)
    near = apart < 0.25 * radius
    # Wide views that are cut open, or the author's, which may be flat, give way to the others.
    appeal = np.array(
        [0.3 if look.view.near > radius / 20 or look.view.orthographic else 1 for look in looks]
    )
    for _ in range(3 * VIEW_COUNT if len(points) else 0):
        best = int(((near @ weights) * appeal[sources] * (weights > 0)).argmax())
        window = min(max(0.9 * float(sizes[best]), 0.16 * radius), 0.36 * radius)
        yield subject.look(_closer(looks[sources[best]].view, points[best], window))
        weights = np.where(apart[best] < 1.6 * window, weights * 0.02, weights)
        weights[best] = 0
        appeal[sources[best]] *= 0.3


def _busyness(look: Look) -> np.ndarray:
    """For each pixel of the subject: much where objects meet, some where triangles do."""
    busy = np.full(look.shown.shape, 0.05)
    for ids, weight in ((look.raster.instance, 1.0), (look.raster.triangle, 0.3)):
        for axis in (0, 1):
            busy += weight * ((ids != np.roll(ids, 1, axis)) & np.roll(look.shown, 1, axis))
    return busy[look.shown]


def _closer(view: View, target: np.ndarray, window: float) -> View:
    back = view.matrix[:3, 3] - target
    clear = float(np.linalg.norm(back)) - view.near
    distance = min(window / 0.36, 0.9 * clear)
    eye = target + back / np.linalg.norm(back) * distance
    return look_at(eye, target, half_width=min(window / distance, 0.6), near=distance / 100, far=view.far)
