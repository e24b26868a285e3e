"""Kernels for exact distances between sets of triangles, over a bounding-volume hierarchy.

A tree is complete and implicit: node `i` has children `2i` and `2i + 1`, and each leaf holds `_LEAF`
consecutive triangles of the sorted array.
"""

from typing import Any

import numpy as np
from numba import njit

_LEAF = 4
_SPREAD_BITS = (
    (32, 0x001F00000000FFFF),
    (16, 0x001F0000FF0000FF),
    (8, 0x100F00F00F00F00F),
    (4, 0x10C30C30C30C30C3),
    (2, 0x1249249249249249),
)
_TRIANGLES = "f8[:, :, ::1]"
_JIT: dict[str, Any] = {"nogil": True, "error_model": "numpy"}


@njit(**_JIT)
def _sub(a: Any, b: Any) -> tuple[float, float, float]:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@njit(**_JIT)
def _dot(a: Any, b: Any) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(**_JIT)
def _cross(a: Any, b: Any) -> tuple[float, float, float]:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(**_JIT)
def corners_of(triangles: np.ndarray, t: int) -> Any:
    """For kernels: one triangle as tuples, which stay in registers."""
    return (
        (triangles[t, 0, 0], triangles[t, 0, 1], triangles[t, 0, 2]),
        (triangles[t, 1, 0], triangles[t, 1, 1], triangles[t, 1, 2]),
        (triangles[t, 2, 0], triangles[t, 2, 1], triangles[t, 2, 2]),
    )


@njit(**_JIT)
def normal(face: Any) -> tuple[float, float, float]:
    """For kernels: a triangle's normal, twice as long as its area."""
    return _cross(_sub(face[1], face[0]), _sub(face[2], face[0]))


@njit(**_JIT)
def _segments(p: Any, q: Any, r: Any, s: Any) -> float:
    """The squared distance between the segments pq and rs."""
    u, v, w = _sub(q, p), _sub(s, r), _sub(p, r)
    uu, uv, vv, uw, vw = _dot(u, u), _dot(u, v), _dot(v, v), _dot(u, w), _dot(v, w)
    slant = uu * vv - uv * uv
    a = min(max((uv * vw - vv * uw) / slant, 0.0), 1.0) if slant > 1e-12 * uu * vv else 0.0
    b = min(max((uv * a + vw) / vv, 0.0), 1.0) if vv > 0 else 0.0
    a = min(max((uv * b - uw) / uu, 0.0), 1.0) if uu > 0 else 0.0
    between = w[0] + a * u[0] - b * v[0], w[1] + a * u[1] - b * v[1], w[2] + a * u[2] - b * v[2]
    return _dot(between, between)


@njit(**_JIT)
def _above_face(p: Any, face: Any) -> float:
    """The squared distance from a point to a face's plane if it lies over the face, else infinity."""
    up = normal(face)
    for i in range(3):
        if not _dot(_cross(_sub(face[(i + 1) % 3], face[i]), _sub(p, face[i])), up) > 0:
            return np.inf
    return _dot(_sub(p, face[0]), up) ** 2 / _dot(up, up)


@njit(**_JIT)
def _hit(origin: Any, direction: Any, face: Any) -> float:
    """How many times `direction` a line runs until it meets a face; NaN if it misses."""
    u, v, w = _sub(face[1], face[0]), _sub(face[2], face[0]), _sub(origin, face[0])
    p, q = _cross(direction, v), _cross(w, u)
    volume = _dot(u, p)
    if volume * volume <= 1e-20 * _dot(u, u) * _dot(v, v) * _dot(direction, direction):
        return np.nan
    a, b = _dot(w, p) / volume, _dot(direction, q) / volume
    return _dot(v, q) / volume if a >= 0 and b >= 0 and a + b <= 1 else np.nan


@njit(**_JIT)
def _faces(one: Any, two: Any) -> float:
    """The squared distance between two triangles."""
    best = np.inf
    for i in range(3):
        n = (i + 1) % 3
        if 0 <= _hit(one[i], _sub(one[n], one[i]), two) <= 1:
            return 0.0
        if 0 <= _hit(two[i], _sub(two[n], two[i]), one) <= 1:
            return 0.0
        best = min(best, _above_face(one[i], two), _above_face(two[i], one))
        for j in range(3):
            best = min(best, _segments(one[i], one[n], two[j], two[(j + 1) % 3]))
    return best


@njit(**_JIT)
def _beyond(one: Any, two: Any, squared: float) -> bool:
    """A quick test of whether a triangle is at least so far from another: past its box, or off its plane."""
    total = 0.0
    for axis in range(3):
        low = min(one[0][axis], one[1][axis], one[2][axis])
        total += max(low - max(two[0][axis], two[1][axis], two[2][axis]), 0.0) ** 2
    if total >= squared:
        return True
    up = normal(two)
    a, b, c = _dot(_sub(one[0], two[0]), up), _dot(_sub(one[1], two[0]), up), _dot(_sub(one[2], two[0]), up)
    return max(min(a, b, c), -max(a, b, c), 0.0) ** 2 > squared * _dot(up, up)


@njit(**_JIT)
def _boxes(one: np.ndarray, i: int, two: np.ndarray, j: int) -> float:
    """The squared distance between two nodes' boxes."""
    total = 0.0
    for axis in range(3):
        total += max(one[i, 0, axis] - two[j, 1, axis], two[j, 0, axis] - one[i, 1, axis], 0.0) ** 2
    return total


@njit(f"{_TRIANGLES}({_TRIANGLES})", cache=True, **_JIT)
def _fit_nodes(triangles: np.ndarray) -> np.ndarray:
    leaves = 1
    while leaves * _LEAF < len(triangles):
        leaves *= 2
    nodes = np.empty((2 * leaves, 2, 3))
    for node in range(2 * leaves - 1, 0, -1):
        for axis in range(3):
            low, high = np.inf, -np.inf
            if node < leaves:
                low = min(nodes[2 * node, 0, axis], nodes[2 * node + 1, 0, axis])
                high = max(nodes[2 * node, 1, axis], nodes[2 * node + 1, 1, axis])
            else:
                for t in range((node - leaves) * _LEAF, min((node - leaves + 1) * _LEAF, len(triangles))):
                    for corner in range(3):
                        low, high = (
                            min(low, triangles[t, corner, axis]),
                            max(high, triangles[t, corner, axis]),
                        )
            nodes[node, 0, axis], nodes[node, 1, axis] = low, high
    return nodes


@njit(f"i8[::1]({_TRIANGLES})", cache=True, **_JIT)
def _z_order(triangles: np.ndarray) -> np.ndarray:
    low, high, reach = np.full(3, np.inf), np.full(3, -np.inf), np.zeros(len(triangles))
    for t in range(len(triangles)):
        a, b, c = corners_of(triangles, t)
        for axis in range(3):
            centre = a[axis] + b[axis] + c[axis]
            low[axis], high[axis] = min(low[axis], centre), max(high[axis], centre)
            reach[t] += abs(b[axis] - a[axis])
    scale = (2**20 - 1) / max((high - low).max(), 1e-30)
    # A floor's few huge triangles go last, or they would swell the boxes of all their neighbours.
    keys = (reach > 100 * reach.mean()).astype(np.int64) << 61
    for t in range(len(triangles)):
        a, b, c = corners_of(triangles, t)
        for axis in range(3):
            cell = int((a[axis] + b[axis] + c[axis] - low[axis]) * scale)
            for shift, mask in _SPREAD_BITS:
                cell = (cell | cell << shift) & mask
            keys[t] |= cell << axis
    return keys


def build_tree(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorts (m, 3, 3) finite triangles along a Z-order curve, and returns them with their nodes' boxes."""
    ordered = triangles.take(np.argsort(_z_order(np.ascontiguousarray(triangles))), axis=0)
    return ordered, _fit_nodes(ordered)


@njit(f"f8({_TRIANGLES}, {_TRIANGLES}, {_TRIANGLES}, {_TRIANGLES}, f8, f8)", cache=True, **_JIT)
def gap(one: Any, one_nodes: Any, two: Any, two_nodes: Any, enough: float, limit: float) -> float:
    """The least distance between two trees' surfaces.

    The search stops at the first distance within `enough`, and returns `limit` if none is below that.
    """
    one_leaves, two_leaves = len(one_nodes) // 2, len(two_nodes) // 2
    best = limit * limit
    stack = np.ones((160, 2), np.int64)
    size = 1
    while size and best > enough * enough:
        size -= 1
        i, j = stack[size, 0], stack[size, 1]
        # Parallel faces give countless pairs at all but the same distance.
        if _boxes(one_nodes, i, two_nodes, j) >= best * 0.9999:
            continue
        if i >= one_leaves and j >= two_leaves:
            for s in range((i - one_leaves) * _LEAF, min((i - one_leaves + 1) * _LEAF, len(one))):
                for t in range((j - two_leaves) * _LEAF, min((j - two_leaves + 1) * _LEAF, len(two))):
                    a, b = corners_of(one, s), corners_of(two, t)
                    if not (_beyond(a, b, best) or _beyond(b, a, best)):
                        best = min(best, _faces(a, b))
            continue
        wider = 0.0
        for axis in range(3):
            wider += (
                one_nodes[i, 1, axis] - one_nodes[i, 0, axis] - two_nodes[j, 1, axis] + two_nodes[j, 0, axis]
            )
        if j >= two_leaves or (i < one_leaves and wider > 0):
            near, far = (2 * i, j), (2 * i + 1, j)
        else:
            near, far = (i, 2 * j), (i, 2 * j + 1)
        if _boxes(one_nodes, near[0], two_nodes, near[1]) > _boxes(one_nodes, far[0], two_nodes, far[1]):
            near, far = far, near
        stack[size, 0], stack[size, 1] = far
        stack[size + 1, 0], stack[size + 1, 1] = near
        size += 2
    return np.sqrt(best) if best < limit * limit else limit


@njit(f"f8[::1](f8[:, ::1], {_TRIANGLES}, {_TRIANGLES}, f8)", cache=True, **_JIT)
def distances(points: np.ndarray, triangles: np.ndarray, nodes: np.ndarray, limit: float) -> np.ndarray:
    """The distance from each point to a tree's surface, or `limit` where it is further."""
    leaves = len(nodes) // 2
    result = np.empty(len(points))
    stack = np.empty(80, np.int64)
    box = np.empty((1, 2, 3))
    for n in range(len(points)):
        p = points[n, 0], points[n, 1], points[n, 2]
        for axis in range(3):
            box[0, 0, axis] = box[0, 1, axis] = p[axis]
        best, stack[0], size = limit * limit, 1, 1
        while size:
            size -= 1
            i = stack[size]
            if _boxes(nodes, i, box, 0) >= best:
                continue
            if i < leaves:
                nearer = 1 if _boxes(nodes, 2 * i + 1, box, 0) < _boxes(nodes, 2 * i, box, 0) else 0
                stack[size], stack[size + 1] = 2 * i + 1 - nearer, 2 * i + nearer
                size += 2
                continue
            for t in range((i - leaves) * _LEAF, min((i - leaves + 1) * _LEAF, len(triangles))):
                face = corners_of(triangles, t)
                best = min(best, _above_face(p, face))
                for edge in range(3):
                    best = min(best, _segments(p, p, face[edge], face[(edge + 1) % 3]))
        result[n] = np.sqrt(best)
    return result


@njit(f"f8[:, ::1](f8[:, ::1], f8[:, ::1], {_TRIANGLES}, {_TRIANGLES}, f8)", cache=True, **_JIT)
def cast(origins: Any, directions: Any, triangles: Any, nodes: Any, enough: float) -> np.ndarray:
    """For each ray: the distance to its first hit (or infinity), and the faces it leaves less those it enters.

    A ray is followed no further once it has a hit nearer than `enough`.
    """
    leaves = len(nodes) // 2
    result = np.empty((len(origins), 2))
    stack = np.empty(80, np.int64)
    for n in range(len(origins)):
        origin = origins[n, 0], origins[n, 1], origins[n, 2]
        direction = directions[n, 0], directions[n, 1], directions[n, 2]
        first, winding, stack[0], size = np.inf, 0.0, 1, 1
        inverse = 1 / (direction[0] + 1e-30), 1 / (direction[1] + 1e-30), 1 / (direction[2] + 1e-30)
        while size and first >= enough:
            size -= 1
            i = stack[size]
            enter, leave = 0.0, np.inf if nodes[i, 0, 0] <= nodes[i, 1, 0] else -1.0
            for axis in range(3):
                a = (nodes[i, 0, axis] - 1e-9 - origin[axis]) * inverse[axis]
                b = (nodes[i, 1, axis] + 1e-9 - origin[axis]) * inverse[axis]
                enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
            if enter > leave:
                continue
            if i < leaves:
                stack[size], stack[size + 1] = 2 * i, 2 * i + 1
                size += 2
                continue
            for t in range((i - leaves) * _LEAF, min((i - leaves + 1) * _LEAF, len(triangles))):
                face = corners_of(triangles, t)
                distance = _hit(origin, direction, face)
                if distance > 0:
                    first = min(first, distance)
                    winding += np.sign(_dot(normal(face), direction))
        result[n, 0], result[n, 1] = first, winding
    return result


@njit("i8[::1](i8, i8[:, ::1])", cache=True, **_JIT)
def components(count: int, links: np.ndarray) -> np.ndarray:
    """Labels `count` items with the lowest item that they are linked to. Each row links all of its items."""
    root = np.arange(count)
    for row in range(len(links)):
        for column in range(1, links.shape[1]):
            a, b = links[row, 0], links[row, column]
            while root[a] != a:
                root[a] = root[root[a]]
                a = root[a]
            while root[b] != b:
                root[b] = root[root[b]]
                b = root[b]
            root[max(a, b)] = min(a, b)
    for item in range(count):
        root[item] = root[root[item]]
    return root
