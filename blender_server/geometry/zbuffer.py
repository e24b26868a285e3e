"""The kernels of the z-buffer. `raster` is their interface."""

import struct
from typing import Any

import numpy as np
from numba import carray, from_dtype, njit, types
from numba.extending import intrinsic

Window = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

# One row per instance. Rows point at their mesh's arrays, so a scene is put together without copying them.
DRAW = np.dtype(
    [
        ("vertices", "u8"),
        ("triangles", "u8"),
        ("slots", "u8"),
        ("palette", "u8"),
        ("vertex_count", "i4"),
        ("triangle_count", "i4"),
        ("slot_count", "i4"),
        ("all_visible", "i4"),
        ("box", "f4", (2, 3)),
        ("matrix", "f4", (3, 4)),
    ]
)
_DRAWS = types.Array(from_dtype(DRAW), 1, "C", readonly=True, aligned=False)
HEAD = struct.Struct("4Q4i")  # A row up to its box.
_WINDOW = types.UniTuple(types.int64, 4)
_IDS = types.int32[:, ::1]
_MATRIX = types.float64[:, ::1]


@njit("UniTuple(u8, 4)(f4[:, ::1], i4[:, ::1], i4[::1], f4[:, ::1])", cache=True)
def addresses(vertices: Any, triangles: Any, slots: Any, palette: Any) -> tuple[int, int, int, int]:
    """Where the arrays lie, several times faster than `ndarray.ctypes`."""
    return vertices.ctypes.data, triangles.ctypes.data, slots.ctypes.data, palette.ctypes.data


@intrinsic
def _pointer(_context: Any, _address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(types.uint64), generate


@njit(inline="always")
def _apply(m: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    return (
        m[0, 0] * x + m[0, 1] * y + m[0, 2] * z + m[0, 3],
        m[1, 0] * x + m[1, 1] * y + m[1, 2] * z + m[1, 3],
        m[2, 0] * x + m[2, 1] * y + m[2, 2] * z + m[2, 3],
        m[3, 0] * x + m[3, 1] * y + m[3, 2] * z + m[3, 3],
    )


@njit(inline="always", error_model="numpy")
def _to_screen(point: Any, orthographic: bool) -> tuple[float, float, float]:
    """Pixel x and y, and a nearness that is linear across the screen."""
    inverse = 1.0 / point[3]
    return point[0] * inverse, point[1] * inverse, -point[2] if orthographic else inverse


@njit(error_model="numpy")
def _fill(
    a: Any, b: Any, c: Any, window: Window, nearness: Any, instances: Any, triangles: Any, k: int, t: int
) -> None:
    """Fills one triangle of screen points, row by row, sampling at pixel centres."""
    x0, y0, x1, y1 = window
    if a[1] > b[1]:
        a, b = b, a
    if b[1] > c[1]:
        b, c = c, b
    if a[1] > b[1]:
        a, b = b, a
    area = (b[0] - a[0]) * (c[1] - a[1]) - (c[0] - a[0]) * (b[1] - a[1])
    if not 0 < abs(area) < 1e30:
        return
    along_x = ((b[2] - a[2]) * (c[1] - a[1]) - (c[2] - a[2]) * (b[1] - a[1])) / area
    along_y = ((c[2] - a[2]) * (b[0] - a[0]) - (b[2] - a[2]) * (c[0] - a[0])) / area
    long = (c[0] - a[0]) / (c[1] - a[1])
    upper = (b[0] - a[0]) / (b[1] - a[1])
    lower = (c[0] - b[0]) / (c[1] - b[1])
    first, last = np.ceil(min(max(a[1] - 0.5, y0), y1)), np.ceil(min(max(c[1] - 0.5, y0), y1))
    for row in range(int(first), int(last)):
        y = row + 0.5
        one = a[0] + (y - a[1]) * long
        two = a[0] + (y - a[1]) * upper if y < b[1] else b[0] + (y - b[1]) * lower
        left, right = max(min(one, two) - 0.5, x0), min(max(one, two) - 0.5, x1)
        if not left < right:
            continue
        base = a[2] + (y - a[1]) * along_y + (0.5 - a[0]) * along_x
        for column in range(np.uint64(np.ceil(left)), np.uint64(np.ceil(right))):
            value = np.float32(base + column * along_x)
            pixel = np.uint64(row - y0), column - np.uint64(x0)
            if value > nearness[pixel]:
                nearness[pixel] = value
                instances[pixel] = k
                triangles[pixel] = t


@njit(inline="always")
def _compose(project: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    for i in range(4):
        for j in range(4):
            out[i, j] = (
                project[i, 0] * matrix[0, j] + project[i, 1] * matrix[1, j] + project[i, 2] * matrix[2, j]
            )
        out[i, 3] += project[i, 3]


@njit(_WINDOW(_DRAWS, _MATRIX, types.float64, types.int64, types.int64), cache=True, error_model="numpy")
def reach(draws: Any, project: Any, near: float, width: int, height: int) -> Window:
    """The pixels that these instances, or the outlines beside them, can touch."""
    left, top, right, bottom = np.inf, np.inf, -np.inf, -np.inf
    m = np.empty((4, 4))
    for k in range(len(draws)):
        box = draws[k].box
        _compose(project, draws[k].matrix, m)
        for i in range(8):
            x, y, depth, w = _apply(m, box[i & 1, 0], box[i >> 1 & 1, 1], box[i >> 2, 2])
            if not (depth >= near and abs(x / w) + abs(y / w) < 1e9):
                return 0, 0, width, height
            left, top, right, bottom = (
                min(left, x / w),
                min(top, y / w),
                max(right, x / w),
                max(bottom, y / w),
            )
    if not len(draws):
        return 0, 0, 0, 0
    return (
        max(int(left) - 1, 0),
        max(int(top) - 1, 0),
        min(int(right) + 3, width),
        min(int(bottom) + 3, height),
    )


@njit(inline="always", error_model="numpy")
def _out_of_sight(m: np.ndarray, box: np.ndarray, near: float, window: Window) -> bool:
    x0, y0, x1, y1 = window
    outside = 31
    for i in range(8):
        x, y, depth, w = _apply(m, box[i & 1, 0], box[i >> 1 & 1, 1], box[i >> 2, 2])
        outside &= (
            (x < x0 * w) | (x > x1 * w) << 1 | (y < y0 * w) << 2 | (y > y1 * w) << 3 | (depth < near) << 4
        )
    return outside != 0


@njit(
    types.void(_DRAWS, _MATRIX, types.float64, types.boolean, _WINDOW, types.float32[:, ::1], _IDS, _IDS),
    cache=True,
    nogil=True,
    error_model="numpy",
)
def draw_all(
    draws: Any,
    project: Any,
    near: float,
    orthographic: bool,
    window: Window,
    nearness: Any,
    instances: Any,
    ids: Any,
) -> None:
    """Draws the rows into buffers that cover the window."""
    x0, y0, x1, y1 = window
    most = 0
    for k in range(len(draws)):
        most = max(most, draws[k].vertex_count)
    screen = np.empty((most, 3))
    cell = np.empty((most, 2), np.int32)  # The first pixel centre at or after each vertex; -1 if clipped.
    m = np.empty((4, 4))
    polygon = np.empty((4, 3))
    for k in range(len(draws)):
        draw = draws[k]
        _compose(project, draw.matrix, m)
        if _out_of_sight(m, draw.box, near, window):
            continue
        vertices = carray(_pointer(draw.vertices), (draw.vertex_count, 3), np.float32)
        triangles = carray(_pointer(draw.triangles), (draw.triangle_count, 3), np.uint32)
        slots = carray(_pointer(draw.slots), draw.triangle_count, np.uint32)
        palette = carray(_pointer(draw.palette), (draw.slot_count, 4), np.float32)
        for i in range(len(vertices)):
            point = _apply(m, vertices[i, 0], vertices[i, 1], vertices[i, 2])
            x, y, z = _to_screen(point, orthographic)
            if point[2] >= near and abs(x) + abs(y) < 1e30:
                screen[i, 0], screen[i, 1], screen[i, 2] = x, y, z
                cell[i, 0] = np.ceil(min(max(x - 0.5, x0), x1))
                cell[i, 1] = np.ceil(min(max(y - 0.5, y0), y1))
            else:
                cell[i, 0] = cell[i, 1] = -1
        for t in range(len(triangles)):
            p, q, r = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            # Most triangles of a detailed scene fall between pixel centres.
            if ((cell[p, 0] == cell[q, 0]) & (cell[q, 0] == cell[r, 0])) | (
                (cell[p, 1] == cell[q, 1]) & (cell[q, 1] == cell[r, 1])
            ):
                continue
            if not draw.all_visible and not palette[min(slots[t], np.uint32(len(palette) - 1)), 3]:
                continue
            if (cell[p, 0] | cell[q, 0] | cell[r, 0]) >= 0:
                a = screen[p, 0], screen[p, 1], screen[p, 2]
                b = screen[q, 0], screen[q, 1], screen[q, 2]
                c = screen[r, 0], screen[r, 1], screen[r, 2]
                _fill(a, b, c, window, nearness, instances, ids, k, t)
                continue
            # It crosses the near plane, as floors and walls do: draw what lies beyond.
            count = 0
            for edge in range(3):
                p, q = triangles[t, edge], triangles[t, (edge + 1) % 3]
                u = _apply(m, vertices[p, 0], vertices[p, 1], vertices[p, 2])
                v = _apply(m, vertices[q, 0], vertices[q, 1], vertices[q, 2])
                if u[2] >= near:
                    polygon[count, 0], polygon[count, 1], polygon[count, 2] = _to_screen(u, orthographic)
                    count += 1
                if (u[2] >= near) != (v[2] >= near):
                    s = (near - u[2]) / (v[2] - u[2])
                    cut = u[0] + s * (v[0] - u[0]), u[1] + s * (v[1] - u[1]), near, u[3] + s * (v[3] - u[3])
                    polygon[count, 0], polygon[count, 1], polygon[count, 2] = _to_screen(cut, orthographic)
                    count += 1
            for i in range(2, count):
                a = polygon[0, 0], polygon[0, 1], polygon[0, 2]
                b = polygon[i - 1, 0], polygon[i - 1, 1], polygon[i - 1, 2]
                c = polygon[i, 0], polygon[i, 1], polygon[i, 2]
                _fill(a, b, c, window, nearness, instances, ids, k, t)


@njit(inline="always")
def _world_edge(m: np.ndarray, vertices: np.ndarray, p: int, q: int) -> tuple[float, float, float]:
    x, y, z = (
        vertices[q, 0] - vertices[p, 0],
        vertices[q, 1] - vertices[p, 1],
        vertices[q, 2] - vertices[p, 2],
    )
    return (
        np.float64(m[0, 0] * x + m[0, 1] * y + m[0, 2] * z),
        np.float64(m[1, 0] * x + m[1, 1] * y + m[1, 2] * z),
        np.float64(m[2, 0] * x + m[2, 1] * y + m[2, 2] * z),
    )


@njit(
    types.uint8[:, :, ::1](_DRAWS, _IDS, _IDS, _MATRIX, types.int64, types.int64),
    cache=True,
    nogil=True,
    error_model="numpy",
)
def shade(draws: Any, instances: Any, ids: Any, lights: Any, top: int, whole: int) -> np.ndarray:
    """Colours buffers whose first row is row `top` of a picture that is `whole` rows high."""
    height, width = instances.shape
    picture = np.empty((height, width, 3), np.uint8)
    for row in range(height):
        last_k, last_t = -2, 0
        red = green = blue = 0.0
        for column in range(width):
            k, t = instances[row, column], ids[row, column]
            if k != last_k or t != last_t:
                last_k, last_t = k, t
                if k < 0:
                    red = 74 - 22 * (top + row) / whole
                    green, blue = red + 4, red + 12
                else:
                    draw = draws[k]
                    vertices = carray(_pointer(draw.vertices), (draw.vertex_count, 3), np.float32)
                    triangles = carray(_pointer(draw.triangles), (draw.triangle_count, 3), np.uint32)
                    slots = carray(_pointer(draw.slots), draw.triangle_count, np.uint32)
                    palette = carray(_pointer(draw.palette), (draw.slot_count, 4), np.float32)
                    u = _world_edge(draw.matrix, vertices, triangles[t, 0], triangles[t, 1])
                    v = _world_edge(draw.matrix, vertices, triangles[t, 0], triangles[t, 2])
                    x, y, z = u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]
                    key = abs(x * lights[0, 0] + y * lights[0, 1] + z * lights[0, 2])
                    head = abs(x * lights[1, 0] + y * lights[1, 1] + z * lights[1, 2])
                    light = 0.38 + (0.5 * key + 0.14 * head) / (np.sqrt(x * x + y * y + z * z) + 1e-300)
                    light = light if light < 1 else 1.0
                    slot = min(slots[t], np.uint32(len(palette) - 1))
                    red, green, blue = (
                        palette[slot, 0] * light,
                        palette[slot, 1] * light,
                        palette[slot, 2] * light,
                    )
            # A darker outline tells apart objects of one colour.
            beside = instances[row, column - 1] if column else k
            above = instances[row - 1, column] if row else k
            tone = 0.8 if k >= 0 and ((beside != k and beside >= 0) or (above != k and above >= 0)) else 1.0
            picture[row, column, 0] = np.uint8(red * tone)
            picture[row, column, 1] = np.uint8(green * tone)
            picture[row, column, 2] = np.uint8(blue * tone)
    return picture
