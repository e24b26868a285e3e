"""One physical item of a named part, such as one leg, and what can be measured on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from blender_server.geometry.model import Surface
from blender_server.geometry.solid import Solid
from bw_reward.scene import SceneObject

_SAMPLES = 96


class Surroundings(Protocol):
    """The scene around a piece."""

    def in_sight(self, points: np.ndarray) -> np.ndarray:
        """Whether each point of a surface can be seen."""


@dataclass(frozen=True, eq=False)
class Piece:
    """Geometry that a name nominates.

    Attributes:
        solid: Its visible triangles.
        objects: The objects that draw it.
        shared: Whether its mesh is drawn more than once, by instancing or as linked copies.
    """

    solid: Solid
    objects: tuple[SceneObject, ...]
    shared: bool
    surroundings: Surroundings

    @property
    def name(self) -> str:
        """The name of its first object."""
        return self.objects[0].name

    @cached_property
    def samples(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Points spread over its surface, their unit normals, and their triangles' indices."""
        points, chosen = self.solid.sample(_SAMPLES)
        return points, self.solid.normals[chosen] / self.solid.areas[chosen, None], chosen

    @cached_property
    def seen(self) -> np.ndarray:
        """Whether each of the samples can be seen."""
        return self.surroundings.in_sight(self.samples[0])

    @property
    def exposed_area(self) -> float:
        """The area that can be seen. Faces that are buried, doubled or covered add nothing."""
        return float(self.seen.mean() * self.solid.areas.sum())

    @cached_property
    def surfaces(self) -> list[Surface]:
        """The material at each sample that can be seen, or at all of them if none can."""
        chosen = self.samples[2][self.seen] if self.seen.any() else self.samples[2]
        return [self.solid.surfaces[slot] for slot in self.solid.slots[chosen]]

    @cached_property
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

    @cached_property
    def softness(self) -> float:
        """The share of its creases, by length, that turn by less than 60 degrees: bevels and curves."""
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
        sharp, gentle = length[cosine < 0.5].sum(), length[(cosine >= 0.5) & (cosine < 0.9995)].sum()
        # Measured against its size, so that a dense, smooth patch does not make up for sharp edges.
        return float(1 - min(1.0, sharp / (4 * solid.size.sum()))) if gentle else 0.0


def doubt(piece: Piece, models: list[Piece]) -> str | None:
    """Why a piece cannot pass for the part of which the target has these, or None if it can."""
    if not any(_alike(piece.extents, model.extents) for model in models):
        return f"measures {lengths(piece.extents)}, nothing like the part"
    if not any(_exposure(piece) >= 0.25 * _exposure(model) for model in models):
        return "is covered, or too sparse to be seen"
    return None


def length(metres: float) -> str:
    """A length in the unit that a person would use."""
    if abs(metres) >= 2:
        return f"{metres:.2f} m"
    return f"{round(metres * 1000, 0 if abs(metres) >= 0.02 else 1) + 0.0:g} mm"


def lengths(sizes: np.ndarray) -> str:
    """Several lengths, as in "150 mm x 30 mm"."""
    return " x ".join(map(length, sizes))


def _alike(extents: np.ndarray, model: np.ndarray) -> bool:
    # Thickness is seldom stated, so it only has to tell a solid from a card, and a slab from a block.
    slack = np.array([0, 0.02, 0.02]) * model[0]
    ratio = (extents + slack) / (model + slack)
    return bool((np.maximum(ratio, 1 / np.maximum(ratio, 1e-9)) <= (2.5, 3.0, 4.5)).all())


def _exposure(piece: Piece) -> float:
    """The visible area, as a share of the surface of its box."""
    a, b, c = piece.extents
    return piece.exposed_area / (2 * (a * b + b * c + a * c))
