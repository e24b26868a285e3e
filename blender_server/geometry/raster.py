"""A z-buffer for evaluated meshes: the solid frame, and depth and id buffers for measuring."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from blender_server.geometry import zbuffer
from blender_server.geometry.model import Part, Surface, to_srgb
from blender_server.geometry.view import View
from blender_server.geometry.zbuffer import Window

_LIGHTS = np.array([(-0.35, 0.55, 0.758), (0.0, 0.0, 1.0)])


class Drawable:
    """Parts made ready to draw. It keeps alive the arrays that its rows point at."""

    def __init__(self, parts: Iterable[Part]) -> None:
        self.parts = tuple(parts)
        self._palettes = [_palette(part.surfaces) for part in self.parts]
        self.rows = b"".join(map(_rows, self.parts, self._palettes))

    def __len__(self) -> int:
        return len(self.rows) // zbuffer.DRAW.itemsize


@dataclass(frozen=True, eq=False)
class Raster:
    """What is nearest at each pixel, with row 0 at the top.

    Attributes:
        instance: The index of the instance, counted over all drawables in order; -1 for the background.
        triangle: The index of the triangle within that instance's mesh.
    """

    view: View
    drawables: list[Drawable]
    instance: np.ndarray
    triangle: np.ndarray
    _nearness: np.ndarray
    _draws: np.ndarray
    _rows_of_whole: tuple[int, int]  # Its first row in the whole picture, and that picture's height.

    @property
    def owner(self) -> np.ndarray:
        """The index of the drawable at each pixel; -1 for the background."""
        owners = np.repeat(np.arange(len(self.drawables)), [len(item) for item in self.drawables])
        return np.append(owners, -1)[self.instance]

    @property
    def depth(self) -> np.ndarray:
        """The distance along the line of sight; infinite for the background."""
        depth = -self._nearness if self.view.orthographic else 1 / self._nearness
        return np.where(self.instance >= 0, depth, np.inf)

    def shade(self) -> np.ndarray:
        """Returns base colours under a light that follows the camera, as uint8 RGB."""
        lights = _LIGHTS @ self.view.matrix[:3, :3].T
        return zbuffer.shade(self._draws, self.instance, self.triangle, lights, *self._rows_of_whole)


def rasterize(
    drawables: list[Drawable], view: View, width: int, height: int | None = None, window: Window | None = None
) -> Raster:
    """Draws both sides of every visible triangle, clipped at the view's near and far planes.

    With a `window` only that part of the picture is drawn, with the very pixels that the whole would have.
    """
    height = height or width
    left, top, right, bottom = window = window or (0, 0, width, height)
    draws = np.frombuffer(b"".join([item.rows for item in drawables]), zbuffer.DRAW)
    shape = bottom - top, right - left
    instance, triangle = np.full(shape, -1, np.int32), np.zeros(shape, np.int32)
    nearness = np.full(shape, -view.far if view.orthographic else 1 / view.far, np.float32)
    zbuffer.draw_all(
        draws,
        _projection(view, width, height),
        view.near,
        view.orthographic,
        window,
        nearness,
        instance,
        triangle,
    )
    return Raster(view, drawables, instance, triangle, nearness, draws, (top, height))


def redraw(picture: np.ndarray, drawables: list[Drawable], view: View, changed: list[Drawable]) -> None:
    """Brings a shaded picture up to date, given all that has left the scene or come into it since."""
    height, width = picture.shape[:2]
    draws = np.frombuffer(b"".join([item.rows for item in changed]), zbuffer.DRAW)
    left, top, right, bottom = zbuffer.reach(
        draws, _projection(view, width, height), view.near, width, height
    )
    if left < right and top < bottom:
        # A pixel's outline depends on the pixels to its left and above it.
        x, y = max(left - 1, 0), max(top - 1, 0)
        patch = rasterize(drawables, view, width, height, (x, y, right, bottom)).shade()
        picture[top:bottom, left:right] = patch[top - y :, left - x :]


@lru_cache(maxsize=8)
def _projection(view: View, width: int, height: int) -> np.ndarray:
    """From the world to (pixel x * w, pixel y * w, depth, w)."""
    longer = max(width, height)
    scale = longer / 2 / view.half_width
    x, y = width / 2 - view.shift[0] * longer, height / 2 + view.shift[1] * longer
    if view.orthographic:
        project = np.array([(scale, 0, 0, x), (0, -scale, 0, y), (0, 0, -1, 0), (0, 0, 0, 1.0)])
    else:
        project = np.array([(scale, 0, -x, 0), (0, -scale, -y, 0), (0, 0, -1, 0), (0, 0, -1.0, 0)])
    to_camera = np.eye(4)
    to_camera[:3, :3] = view.matrix[:3, :3].T
    to_camera[:3, 3] = -to_camera[:3, :3] @ view.matrix[:3, 3]
    return project @ to_camera


@lru_cache(maxsize=4096)
def _palette(surfaces: tuple[Surface, ...]) -> np.ndarray:
    palette = np.empty((len(surfaces), 4), np.float32)
    palette[:, :3] = 255 * to_srgb(np.nan_to_num([surface.color for surface in surfaces]))
    palette[:, 3] = [surface.visible for surface in surfaces]
    return palette


def _rows(part: Part, palette: np.ndarray) -> bytes:
    mesh = part.mesh
    visible = all(surface.visible for surface in part.surfaces)
    counts = len(mesh.vertices), len(mesh.triangles), len(palette)
    head = zbuffer.HEAD.pack(
        *zbuffer.addresses(mesh.vertices, mesh.triangles, mesh.slots, palette), *counts, visible
    )
    head += mesh.box.astype(np.float32).tobytes()
    if len(part.matrices) == 1:
        return head + part.matrices[0, :3].tobytes()
    rows = np.frombuffer(head + bytes(48), zbuffer.DRAW).repeat(len(part.matrices))
    rows["matrix"] = part.matrices[:, :3]
    return rows.tobytes()
