"""What an object looks like once Blender has evaluated it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from blender_server.lazy import lazy

Vector = tuple[float, float, float]

LUMA = np.array([0.2126, 0.7152, 0.0722])
"""The brightness of linear red, green and blue."""

_IDENTITY = np.eye(4, dtype=np.float32)[None]
_EXACT_BOUNDS_POINTS = 20_000_000


class Surface(NamedTuple):
    """A material, reduced to the constants that its node graph comes to on average.

    Attributes:
        name: The material's name; empty where there is none.
        color: Linear base colour.
        opacity: 0 where the camera sees straight through it.
        emission: Emitted strength times brightness.
        pattern: "image" or "procedural" where the colour varies, else empty.
    """

    name: str = ""
    color: Vector = (0.8, 0.8, 0.8)
    metallic: float = 0.0
    roughness: float = 0.5
    opacity: float = 1.0
    transmission: float = 0.0
    emission: float = 0.0
    pattern: str = ""

    @property
    def visible(self) -> bool:
        """Whether it is opaque enough to be seen."""
        return self.opacity >= 0.1


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles in an object's own space.

    Attributes:
        vertices: float32, (n, 3).
        triangles: int32 indices into `vertices`, (m, 3).
        slots: int32 material slot of each triangle, (m,).
    """

    vertices: np.ndarray
    triangles: np.ndarray
    slots: np.ndarray

    def __post_init__(self) -> None:
        # The kernels read these arrays unchecked, and they may come from a damaged file.
        try:
            valid = _is_mesh(self.vertices, self.triangles, self.slots)
        except TypeError:  # They have other types than the kernel's signature.
            valid = False
        if not valid:
            raise ValueError("not a valid triangle mesh")

    @lazy
    def box(self) -> np.ndarray:
        """The lowest and the highest corner, (2, 3)."""
        return _bounds(self.vertices, _IDENTITY)


@dataclass(frozen=True, eq=False)
class Part:
    """One mesh, drawn once or at many places.

    Attributes:
        mesh: Its triangles.
        surfaces: One per material slot, and at least one.
        matrices: float32 object-to-world matrices, (k, 4, 4).
        source: The name of the object that is instanced, or of the owner itself.
    """

    mesh: Mesh
    surfaces: tuple[Surface, ...]
    matrices: np.ndarray
    source: str

    @property
    def triangle_count(self) -> int:
        """The triangles drawn, over all instances."""
        return len(self.mesh.triangles) * len(self.matrices)

    def bounds(self, space: np.ndarray | None = None) -> np.ndarray:
        """The lowest and highest corner in the world, or after the further 4x4 transform `space`."""
        matrices = self.matrices if space is None else (space @ self.matrices).astype(np.float32)
        points = self.mesh.vertices
        if len(matrices) > 1 and len(points) * len(matrices) > _EXACT_BOUNDS_POINTS:
            points = corners(self.mesh.box).astype(np.float32)
        return _bounds(points, matrices)


def corners(box: np.ndarray) -> np.ndarray:
    """The eight corners of a (2, 3) box."""
    return np.array([(x, y, z) for x in box[:, 0] for y in box[:, 1] for z in box[:, 2]])


def enclose(boxes: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """The box around (n, 2, 3) boxes."""
    if len(boxes) == 1:
        return boxes[0]
    stack = np.asarray(boxes)
    return np.array([stack[:, 0].min(axis=0), stack[:, 1].max(axis=0)])


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """Encodes linear colour for display, from 0 to 1."""
    linear = np.clip(linear, 0, 1)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def to_linear(srgb: np.ndarray) -> np.ndarray:
    """The inverse of `to_srgb`."""
    return np.where(srgb <= 0.04045, srgb / 12.92, ((np.maximum(srgb, 0) + 0.055) / 1.055) ** 2.4)


@njit("b1(f4[:, ::1], i4[:, ::1], i4[::1])", cache=True, nogil=True)
def _is_mesh(vertices: np.ndarray, triangles: np.ndarray, slots: np.ndarray) -> bool:
    inside = True
    for index in triangles.ravel():
        inside &= 0 <= index < len(vertices)
    return inside and vertices.shape[1] == 3 and triangles.shape == (len(slots), 3)


@njit("f8[:, ::1](f4[:, ::1], f4[:, :, ::1])", cache=True, nogil=True)
def _bounds(points: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    box = np.zeros((2, 3))
    for axis in range(3):
        low, high = np.inf, -np.inf
        for k in range(len(matrices)):
            a, b, c, d = matrices[k, axis]
            for i in range(len(points)):
                value = a * points[i, 0] + b * points[i, 1] + c * points[i, 2] + d
                if abs(value) < 1e30:  # Neither infinite nor NaN.
                    low, high = min(low, value), max(high, value)
        if low <= high:
            box[0, axis], box[1, axis] = low, high
    return box
