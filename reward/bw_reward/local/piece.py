"""One physical item of a named part, such as one leg, and what can be measured on it."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from blender_server.geometry.model import Surface
from blender_server.geometry.solid import Solid
from blender_server.lazy import lazy
from bw_reward.local.surroundings import Surroundings
from bw_reward.scene import SceneObject

_SAMPLES = 96


@dataclass(frozen=True, eq=False)
class Piece:
    """Geometry that a name nominates.

    Attributes:
        solid: Its visible triangles.
        objects: The objects that draw it.
        placings: For each object or instance in it, something that is equal where their meshes are shared.
        shells: The boxes of its connected shells, (n, 2, 3).
    """

    solid: Solid
    objects: tuple[SceneObject, ...]
    placings: dict[Hashable, Hashable]
    shells: np.ndarray
    surroundings: Surroundings

    @property
    def name(self) -> str:
        """The name of its first object."""
        return self.objects[0].name

    @lazy
    def samples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points spread over its surface, their unit normals, and their triangles' indices."""
        points, chosen = self.solid.sample(_SAMPLES)
        return points, self.solid.normals[chosen] / self.solid.areas[chosen, None], chosen

    @lazy
    def seen(self) -> np.ndarray:
        """Whether each of the samples can be seen."""
        return self.surroundings.in_sight(self.samples[0])

    @lazy
    def surfaces(self) -> list[Surface]:
        """The material at each sample that can be seen, or at all of them if none can."""
        chosen = self.samples[2][self.seen] if self.seen.any() else self.samples[2]
        return [self.solid.surfaces[slot] for slot in self.solid.slots[chosen]]

    @lazy
    def _oriented(self) -> tuple[np.ndarray, np.ndarray]:
        solid = self.solid
        corners = solid.triangles.reshape(-1, 3)
        # The second moments of the surface, which do not depend on how it is cut into triangles.
        local = solid.triangles - np.average(solid.triangles.mean(axis=1), axis=0, weights=solid.areas)
        points = np.concatenate([local, local.sum(axis=1, keepdims=True)], axis=1)
        weighted = (points * solid.areas[:, None, None]).reshape(-1, 3)
        frames = [np.eye(3), np.linalg.eigh(weighted.T @ points.reshape(-1, 3))[1].T]
        # Those say nothing about a square or a cube, whose largest faces do.
        largest = np.argsort(-solid.areas)[:24]
        normals = solid.normals[largest] / solid.areas[largest, None]
        across = normals[np.abs(normals @ normals[0]) < 0.01]
        if len(across):
            frames.append(np.array([normals[0], across[0], np.cross(normals[0], across[0])]))
        sizes = [np.ptp(frame @ corners.T, axis=1) for frame in frames]
        volumes = [np.prod(size + 0.01 * solid.size.max()) for size in sizes]
        best = int(np.argmin(np.array(volumes) * [0.99, 1, 1][: len(volumes)]))
        order = np.argsort(-sizes[best], kind="stable")
        return sizes[best][order], frames[best][order]

    @property
    def extents(self) -> np.ndarray:
        """Its length, width and thickness, however it is turned."""
        return self._oriented[0]

    @property
    def axes(self) -> np.ndarray:
        """The unit directions of `extents`, as rows."""
        return self._oriented[1]

    @lazy
    def depth(self) -> float:
        """The mean distance from its surface straight through to its far side. Cards have none, crossed or not."""
        points, normals, _ = self.samples
        out = 2 * float(np.linalg.norm(self.solid.size))
        both = np.concatenate([normals, -normals])
        runs = self.solid.cast(np.tile(points, (2, 1)) + out * both, -both)
        return float(np.maximum(out - runs, 0).sum() / len(points))

    @lazy
    def blockiness(self) -> float:
        """The share of its box's sides that it fills: 1 for a block. One side, which nobody sees, may be open."""
        local = self.axes @ self.solid.triangles.reshape(-1, 3).T
        middle, half = (local.min(axis=1) + local.max(axis=1)) / 2, self.extents / 2
        grid = np.array([(-1.01, a, b) for a in (-0.8, -0.3, 0.3, 0.8) for b in (-0.8, -0.3, 0.3, 0.8)])
        shares = []
        for axis in range(3):
            for side in (1, -1):
                origins = (middle + side * np.roll(grid, axis, axis=1) * half) @ self.axes
                shares.append(np.mean(self.solid.cast(origins, side * self.axes[axis]) < 0.25 * half[axis]))
        return float(np.mean(sorted(shares)[1:]))

    @lazy
    def nested(self) -> int:
        """How many of its large shells lie within the box of another of about their size."""
        boxes = self.shells + np.array([[-1], [1]]) * 1e-3 * self.solid.size.max()
        volumes = np.prod(boxes[:, 1] - boxes[:, 0], axis=1)
        order = np.argsort(-volumes, kind="stable")[:64]
        low, high, volumes = boxes[order, 0], boxes[order, 1], volumes[order]
        common = np.maximum(np.minimum(high[:, None], high) - np.maximum(low[:, None], low), 0).prod(axis=2)
        inside = (common > 0.9 * volumes[:, None]) & (volumes[:, None] > 0.3 * volumes)
        return int((np.tril(inside, -1).any(axis=1) & (volumes > 0.2 * volumes[0])).sum())

    @lazy
    def softness(self) -> float:
        """1 if no crease that can be seen turns by 60 degrees or more, and 0 for a box without bevels."""
        solid = self.solid
        corners = solid.triangles.reshape(-1, 3).astype(np.float32) + np.float32(0)
        vertex = np.unique(corners.view("V12").ravel(), return_inverse=True)[1].reshape(-1, 3)
        following = np.roll(vertex, -1, axis=1)
        keys = (np.minimum(vertex, following) * len(corners) + np.maximum(vertex, following)).ravel()
        order = np.argsort(keys, kind="stable")
        shared = np.flatnonzero(np.diff(keys[order]) == 0)
        one, two = order[shared], order[shared + 1]
        unit = solid.normals / solid.areas[:, None]
        cosine = np.einsum("nx,nx->n", unit[one // 3], unit[two // 3])
        length = np.linalg.norm(solid.triangles - np.roll(solid.triangles, -1, axis=1), axis=2).ravel()[one]
        sharp = np.where(cosine < 0.5, length, 0)
        if not sharp.any():
            return float((cosine < 0.9995).any())
        # Edges that are buried in other parts do not count, and the rest count against its size, so that a
        # dense, smooth patch does not make up for them.
        chosen = one[np.searchsorted(np.cumsum(sharp), (np.arange(32) + 0.5) / 32 * sharp.sum())]
        middles = (solid.triangles + np.roll(solid.triangles, -1, axis=1)).reshape(-1, 3)[chosen] / 2
        shown = sharp.sum() * self.surroundings.in_sight(middles).mean()
        return float(1 - min(1.0, shown / (3 * solid.size.sum())))


def length(metres: float) -> str:
    """A length in the unit that a person would use."""
    if abs(metres) >= 2:
        return f"{metres:.2f} m"
    return f"{round(metres * 1000, 0 if abs(metres) >= 0.02 else 1) + 0.0:g} mm"


def lengths(sizes: np.ndarray) -> str:
    """Several lengths, as in "150 mm x 30 mm"."""
    return " x ".join(map(length, sizes))
