"""Visible triangles in world space, and what can be measured on them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from blender_server.geometry import proximity
from blender_server.geometry.model import Mesh, Part, Surface
from blender_server.lazy import lazy

# Oblique, so that they do not run along the edges of axis-aligned models.
_RAYS = np.array([(0.53, 0.61, 0.589), (-0.71, 0.37, -0.599), (0.29, -0.83, -0.476), (-0.41, -0.47, 0.782)])


@dataclass(frozen=True, eq=False)
class Solid:
    """At least one triangle in world space.

    Attributes:
        triangles: float64 corners, (m, 3, 3).
        slots: The index into `surfaces` of each triangle.
        surfaces: Their materials.
    """

    triangles: np.ndarray
    slots: np.ndarray
    surfaces: tuple[Surface, ...]

    @staticmethod
    def of(parts: Iterable[Part]) -> "Solid | None":
        """All that can be seen of the parts, or None if that is nothing."""
        solids = [solid for part in parts for _, solid in _place(part, _shown(part))]
        return Solid.join(solids) if solids else None

    @staticmethod
    def join(solids: Sequence["Solid"]) -> "Solid":
        """Several solids as one."""
        if len(solids) == 1:
            return solids[0]
        index: dict[Surface, int] = {}
        slots = [
            np.array([index.setdefault(s, len(index)) for s in each.surfaces])[each.slots] for each in solids
        ]
        return Solid(np.concatenate([each.triangles for each in solids]), np.concatenate(slots), tuple(index))

    @lazy
    def box(self) -> np.ndarray:
        """The lowest and the highest corner, (2, 3)."""
        return _box(self.triangles)

    @property
    def size(self) -> np.ndarray:
        """Its extent along X, Y and Z."""
        return self.box[1] - self.box[0]

    @property
    def centre(self) -> np.ndarray:
        """The middle of its box."""
        return (self.box[0] + self.box[1]) / 2

    @lazy
    def normals(self) -> np.ndarray:
        """Each triangle's normal, as long as its area."""
        return _normals(self.triangles)

    @lazy
    def areas(self) -> np.ndarray:
        """Each triangle's area."""
        return np.linalg.norm(self.normals, axis=1)

    @lazy
    def part(self) -> Part:
        """The same triangles in the form that is drawn."""
        vertices = self.triangles.reshape(-1, 3).astype(np.float32)
        indices = np.arange(len(vertices), dtype=np.int32).reshape(-1, 3)
        mesh = Mesh(vertices, indices, self.slots.astype(np.int32))
        return Part(mesh, self.surfaces, np.eye(4, dtype=np.float32)[None], "")

    @lazy
    def _tree(self) -> tuple[np.ndarray, np.ndarray]:
        return proximity.build_tree(self.triangles)

    def moved(self, offset: np.ndarray, scale: float = 1.0) -> "Solid":
        """A copy that is scaled about the origin and then moved."""
        return Solid(self.triangles * scale + offset, self.slots, self.surfaces)

    def opaque(self) -> "Solid | None":
        """The triangles that block sight and light, or None if none do."""
        blocks = np.array([each.opacity * (1 - each.transmission) > 0.5 for each in self.surfaces])[
            self.slots
        ]
        return Solid(self.triangles[blocks], self.slots[blocks], self.surfaces) if blocks.any() else None

    def sample(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Points spread evenly over the surface, the same at every call, and the triangle under each."""
        total = np.cumsum(self.areas)
        steps = np.arange(count) + 0.5
        chosen = np.minimum(np.searchsorted(total, steps / count * total[-1]), len(total) - 1)
        u, v = np.sqrt(steps * 0.7548776662 % 1), steps * 0.5698402910 % 1
        weights = np.stack([1 - u, u * (1 - v), u * v], axis=1)
        return np.einsum("nc,ncx->nx", weights, self.triangles[chosen]), chosen

    def distances(self, points: np.ndarray, limit: float = np.inf) -> np.ndarray:
        """How far each point is from the surface, up to `limit`."""
        return proximity.distances(np.ascontiguousarray(points, float), *self._tree, limit)

    def cast(self, origins: np.ndarray, directions: np.ndarray, enough: float = 0.0) -> np.ndarray:
        """How many times its direction each ray runs until it meets the surface; infinite where it misses.

        Any hit nearer than `enough` may be returned instead of the first.
        """
        return self._trace(origins, directions, enough)[:, 0]

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether each point lies inside a closed part of the surface."""
        windings = self._trace(points[:, None], _RAYS)[:, 1]
        return (windings.reshape(-1, len(_RAYS)) != 0).all(axis=1)

    def gap(self, other: "Solid", enough: float = 0.0, limit: float = np.inf) -> float:
        """The least distance to another solid: 0 if they meet, or one lies inside the other.

        Args:
            other: The other solid.
            enough: Any distance within this may be returned instead of the least.
            limit: Returned if they are at least this far apart.
        """
        if np.maximum(self.box[0] - other.box[1], other.box[0] - self.box[1]).max() >= limit:
            return limit
        distance = proximity.gap(*self._tree, *other._tree, enough, limit)
        if distance > enough:
            for outer, inner in ((self, other), (other, self)):
                within = (outer.box[0] <= inner.box[0]).all() and (inner.box[1] <= outer.box[1]).all()
                if within and outer.contains(inner.triangles[0, :1])[0]:
                    return 0.0
        return distance

    def touches(self, other: "Solid", tolerance: float) -> bool:
        """Whether the two come within `tolerance` of each other."""
        return self.gap(other, tolerance, tolerance * 1.001 + 1e-12) <= tolerance

    def _trace(self, origins: np.ndarray, directions: np.ndarray, enough: float = 0.0) -> np.ndarray:
        rays = (np.array(array, float).reshape(-1, 3) for array in np.broadcast_arrays(origins, directions))
        return proximity.cast(*map(np.ascontiguousarray, rays), *self._tree, enough)


def islands(part: Part) -> Iterator[tuple[int, Solid]]:
    """The visible, connected shells of a part, each with the index of its instance."""
    mesh, shown = part.mesh, _shown(part)
    if not len(shown):
        return
    # Importers and edge splits repeat vertices; those at one place are one.
    _, welded = np.unique((mesh.vertices + np.float32(0)).view("V12").ravel(), return_inverse=True)
    links = welded[mesh.triangles[shown]].astype(np.int64)
    labels = proximity.components(len(mesh.vertices), links)[links[:, 0]]
    order = np.argsort(labels, kind="stable")
    for chosen in np.split(shown[order], np.flatnonzero(np.diff(labels[order])) + 1):
        yield from _place(part, chosen, apart=True)


def near_pairs(boxes: np.ndarray, tolerance: float) -> Iterator[tuple[int, int]]:
    """The pairs among (n, 2, 3) boxes that come within `tolerance` of each other."""
    if len(boxes) < 2:
        return
    axis = int(boxes[:, 0].std(axis=0).argmax())
    order = np.argsort(boxes[:, 0, axis], kind="stable")
    low, high = boxes[order, 0], boxes[order, 1] + tolerance
    for i, end in enumerate(np.searchsorted(low[:, axis], high[:, axis], side="right")):
        near = ((low[i + 1 : end] <= high[i]) & (high[i + 1 : end] >= low[i])).all(axis=1)
        for j in order[i + 1 : end][near]:
            yield int(order[i]), int(j)


def clusters(solids: Sequence[Solid], tolerance: float) -> list[list[int]]:
    """Groups the indices of solids that touch, directly or through others."""
    groups = [[index] for index in range(len(solids))]
    for i, j in near_pairs(np.array([solid.box for solid in solids]), tolerance):
        if groups[i] is not groups[j] and solids[i].touches(solids[j], tolerance):
            small, large = sorted((groups[i], groups[j]), key=len)
            large += small
            for member in small:
                groups[member] = large
    return [sorted(group) for index, group in enumerate(groups) if group[0] == index]


@njit("f8[:, ::1](f8[:, :, :])", cache=True, nogil=True)
def _normals(triangles: np.ndarray) -> np.ndarray:
    normals = np.empty((len(triangles), 3))
    for t in range(len(triangles)):
        normals[t, 0], normals[t, 1], normals[t, 2] = proximity.normal(proximity.corners_of(triangles, t))
    return normals / 2


@njit("f8[:, ::1](f8[:, :, :])", cache=True, nogil=True)
def _box(triangles: np.ndarray) -> np.ndarray:
    box = np.stack((triangles[0, 0], triangles[0, 0]))
    for t in range(len(triangles)):
        for corner in proximity.corners_of(triangles, t):
            for axis in range(3):
                box[0, axis], box[1, axis] = min(box[0, axis], corner[axis]), max(box[1, axis], corner[axis])
    return box


def _slots(part: Part, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
    return np.minimum(part.mesh.slots[chosen].view(np.uint32), len(part.surfaces) - 1)


def _shown(part: Part) -> np.ndarray:
    """The indices of the triangles whose material can be seen."""
    return np.flatnonzero(np.array([surface.visible for surface in part.surfaces])[_slots(part)])


def _place(part: Part, chosen: np.ndarray, apart: bool = False) -> Iterator[tuple[int, Solid]]:
    """The chosen triangles in the world, without those that have no area; per instance if `apart`."""
    mesh, slots, everywhere = part.mesh, _slots(part, chosen), np.ascontiguousarray(part.matrices)
    for index, matrices in enumerate(everywhere[:, None] if apart else [everywhere]):
        world, kept = _in_world(mesh.vertices, mesh.triangles, chosen, matrices)
        if len(world):
            yield index, Solid(world, slots[kept], part.surfaces)


@njit(
    "Tuple((f8[:, :, ::1], i4[::1]))(f4[:, ::1], i4[:, ::1], i8[::1], f4[:, :, ::1])", cache=True, nogil=True
)
def _in_world(vertices: Any, triangles: Any, chosen: Any, matrices: Any) -> tuple[np.ndarray, np.ndarray]:
    """The corners of each triangle that has an area, and its place among the `chosen`."""
    world = np.empty((len(matrices) * len(chosen), 3, 3))
    kept, n = np.empty(len(world), np.int32), 0
    for m in matrices:
        for t in range(len(chosen)):
            for corner in range(3):
                v = triangles[chosen[t], corner]
                x, y, z = np.float64(vertices[v, 0]), np.float64(vertices[v, 1]), np.float64(vertices[v, 2])
                for axis in range(3):
                    world[n, corner, axis] = x * m[axis, 0] + y * m[axis, 1] + z * m[axis, 2] + m[axis, 3]
            x, y, z = proximity.normal(proximity.corners_of(world, n))
            kept[n] = t
            n += 1e-16 < (abs(x) + abs(y) + abs(z)) / 2 < 1e30
    return world[:n], kept[:n]
