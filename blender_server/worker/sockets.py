"""What a node graph's sockets come to over a surface, without rendering.

A socket's value is a few RGB samples, (SAMPLES, 3), spread as it would be. A node that is not understood
gives everything from 0 to 1.
"""

import colorsys
import operator
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from blender_server.geometry.model import to_linear

Groups = tuple[bpy.types.Node, ...]
Thumbnails = dict[int, np.ndarray]

SAMPLES = 15

_MAX_VISITS = 2000
_THUMBNAIL = 64
_EVEN = np.linspace(0, 1, SAMPLES)[:, None].repeat(3, axis=1)
_NOISE = 0.5 + 0.12 * (2 * _EVEN - 1) + 0.1 * (2 * _EVEN - 1) ** 5
_GRAZING = 0.1 + 0.4 * _EVEN**4
_ARITHMETIC: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "ADD": operator.add,
    "SUBTRACT": operator.sub,
    "MULTIPLY": operator.mul,
    "DIVIDE": lambda a, b: a / np.where(b == 0, np.inf, b),
    "POWER": lambda a, b: np.maximum(a, 1e-9) ** np.clip(b, -9, 9),
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "GREATER_THAN": lambda a, b: 1.0 * (a > b),
    "LESS_THAN": lambda a, b: 1.0 * (a < b),
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "SCREEN": lambda a, b: a + b - a * b,
    "OVERLAY": lambda a, b: np.where(a < 0.5, 2 * a * b, 1 - 2 * (1 - a) * (1 - b)),
    "SOFT_LIGHT": lambda a, b: a * (2 * b + a * (1 - 2 * b)),
    "COLOR": lambda a, b: b * a.max(axis=1, keepdims=True) / (b.max(axis=1, keepdims=True) + 1e-9),
    "MIX": lambda a, b: b,
}
_KELVIN = (1000, 2000, 3000, 4500, 6500, 12000)
_GLOW = np.array(
    [(4.5, 0.12, 0), (2.5, 0.65, 0.02), (1.77, 0.84, 0.27), (1.28, 0.95, 0.66), (1, 1, 1), (0.83, 1, 1.55)]
)


class Sockets:
    """One reading of one graph.

    Args:
        owner: The evaluated object that wears it, if any.
        thumbnails: Images that have been read, by `session_uid`. New ones are added.

    Attributes:
        read_owner: Whether a value depended on the owner.
        saw_picture: Whether an image with more than one colour has been met. The caller may reset it.
    """

    def __init__(self, owner: bpy.types.Object | None, thumbnails: Thumbnails) -> None:
        self._owner = owner
        self._thumbnails = thumbnails
        self._visits = 0
        self.read_owner = self.saw_picture = False

    def source(self, socket: Any, groups: Groups) -> tuple[Any, Groups]:
        """Follows an input to the output that feeds it, or to the unlinked input whose value it takes."""
        while socket.is_linked and self._visits < _MAX_VISITS:
            self._visits += 1
            link = socket.links[0]
            node, output = link.from_node, link.from_socket
            if link.is_muted or not link.is_valid:
                break
            if node.type == "REROUTE":
                inputs = list(node.inputs)
            elif node.mute:
                inputs = [each.from_socket for each in node.internal_links if each.to_socket == output]
            elif node.type == "GROUP" and node.node_tree:
                ends = [
                    end for end in node.node_tree.nodes if end.type == "GROUP_OUTPUT" and end.is_active_output
                ]
                inputs = [each for end in ends for each in end.inputs if each.identifier == output.identifier]
                groups = (*groups, node)
            elif node.type == "GROUP_INPUT" and groups:
                inputs = [each for each in groups[-1].inputs if each.identifier == output.identifier]
                groups = groups[:-1]
            else:
                return output, groups
            if not inputs:
                break
            socket = inputs[0]
        return socket, groups

    def value(self, socket: Any, groups: Groups) -> np.ndarray:
        """The samples at an input."""
        source, groups = self.source(socket, groups)
        if not source.is_output:
            return _EVEN if self._visits >= _MAX_VISITS else _constant(getattr(source, "default_value", 0.0))
        node = source.node
        kind, alpha = node.type, source.name == "Alpha"
        inputs = [each for each in node.inputs if each.enabled]

        def given(count: int) -> list[np.ndarray]:
            return [self.value(each, groups) for each in inputs[:count]]

        if kind in ("RGB", "VALUE"):
            return _constant(source.default_value)
        if kind in ("TEX_IMAGE", "TEX_ENVIRONMENT"):
            pixels = self._pixels(node.image, by_uv=kind == "TEX_IMAGE" and not inputs[0].is_linked)
            return _constant(float(pixels[:, 3].mean())) if alpha else _typical(pixels[:, :3])
        if kind == "VALTORGB":
            colors = np.array(
                [node.color_ramp.evaluate(at) for at in np.nan_to_num(given(1)[0].mean(axis=1))]
            )
            return colors[:, [3, 3, 3] if alpha else [0, 1, 2]]
        if kind in ("MIX", "MIX_RGB"):
            share, one, two = given(3)
            blend = _ARITHMETIC.get("MIX" if kind == "MIX" and node.data_type != "RGBA" else node.blend_type)
            return one + np.clip(share, 0, 1) * (blend(one, two) - one) if blend else one
        if kind == "GAMMA" or (kind == "MATH" and node.operation in _ARITHMETIC):
            return _ARITHMETIC["POWER" if kind == "GAMMA" else node.operation](*given(2))
        if kind == "MAP_RANGE":
            value, low, high, start, end = given(5)
            return start + np.clip(_ARITHMETIC["DIVIDE"](value - low, high - low), 0, 1) * (end - start)
        if kind == "INVERT":
            share, color = given(2)
            return color + share * (1 - 2 * color)
        if kind in ("COMBINE_COLOR", "COMBRGB"):
            channels = np.stack([each.mean(axis=1) for each in given(3)], axis=1)
            return _from_hsv(channels) if getattr(node, "mode", "RGB") != "RGB" else channels
        if kind == "HUE_SAT":
            hue, saturation, value, share, color = given(5)
            hsv = np.array([colorsys.rgb_to_hsv(*rgb) for rgb in np.maximum(np.nan_to_num(color), 0)])
            hsv = np.stack(
                [hsv[:, 0] + hue[:, 0] - 0.5, hsv[:, 1] * saturation[:, 0], hsv[:, 2] * value[:, 0]], 1
            )
            return color + share * (_from_hsv(hsv) - color)
        if kind == "BLACKBODY":
            return np.stack([np.interp(given(1)[0][:, 0], _KELVIN, channel) for channel in _GLOW.T], axis=1)
        if kind == "TEX_SKY":
            return _constant(np.array([0.85, 1.0, 1.2]) * (12 if node.sky_type == "NISHITA" else 1))
        if kind == "LIGHT_PATH":
            return _constant(float(source.name == "Is Camera Ray"))
        if kind in ("FRESNEL", "LAYER_WEIGHT"):
            return _GRAZING
        if kind in ("OBJECT_INFO", "VERTEX_COLOR", "ATTRIBUTE") and self._owner:
            return self._from_owner(node, source.name)
        swatches = [each for each in inputs if each.type == "RGBA"][:2]
        if swatches and source.type == "RGBA" and socket.type == "RGBA":  # A checker, a brick, an adjustment.
            colors = np.array([self.value(each, groups) for each in swatches])
            return colors[0] + _EVEN * (colors[-1] - colors[0])
        return _NOISE if kind == "TEX_NOISE" else _EVEN

    def _from_owner(self, node: bpy.types.Node, output: str) -> np.ndarray:
        assert self._owner
        self.read_owner = True
        if node.type == "OBJECT_INFO":
            colors = np.array([self._owner.color])
        else:
            layers = getattr(self._owner.data, "color_attributes", None)
            name = node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name
            layer = layers and layers.get(name or layers.default_color_name or layers[0].name)
            if not layer or not len(layer.data):
                return _EVEN
            colors = np.empty((len(layer.data), 4), np.float32)
            layer.data.foreach_get("color", colors.ravel())
        if output not in ("Color", "Alpha"):
            return _EVEN
        return _typical(colors[:, [3, 3, 3] if output == "Alpha" else [0, 1, 2]])

    def _pixels(self, image: bpy.types.Image | None, by_uv: bool) -> np.ndarray:
        """Linear RGBA from an image: where the owner's faces lie on it, since it may be a shared palette."""
        if image is None or not len(image.original.pixels):
            return np.array([(1.0, 0.0, 1.0, 1.0)])  # Blender's magenta for a missing texture.
        image = image.original
        if image.session_uid not in self._thumbnails:
            self._thumbnails[image.session_uid] = _thumbnail(image)
        small = self._thumbnails[image.session_uid]
        if small[..., :3].std(axis=(0, 1)).max() > 0.01:
            self.saw_picture = True
            self.read_owner |= by_uv
            mesh = self._owner and self._owner.data
            if (
                by_uv
                and isinstance(mesh, bpy.types.Mesh)
                and mesh.uv_layers.active
                and len(mesh.materials) < 2
            ):
                faces, uv = mesh.loop_triangles, mesh.uv_layers.active.uv
                chosen = np.linspace(0, len(faces) - 1, 41).astype(int).tolist() if len(faces) else []
                if places := [
                    np.mean([uv[corner].vector[:] for corner in faces[n].loops], axis=0) for n in chosen
                ]:
                    x, y = (np.nan_to_num(places) % 1 * 0.9999 * small.shape[1::-1]).astype(int).T
                    return small[y, x]
        return small.reshape(-1, 4)


def pixels_of(image: bpy.types.Image) -> np.ndarray:
    """An image's rows, columns and channels, as they are in memory."""
    pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    return pixels


def _thumbnail(image: bpy.types.Image) -> np.ndarray:
    pixels = pixels_of(image)
    rows, columns = (
        ((np.arange(min(n, _THUMBNAIL)) + 0.5) * n / min(n, _THUMBNAIL)).astype(int) for n in pixels.shape[:2]
    )
    small = np.ones((len(rows), len(columns), 4))
    small[..., : max(image.channels, 3)] = pixels[rows][:, columns]
    if not image.is_float and image.colorspace_settings.name == "sRGB":
        small[..., :3] = to_linear(small[..., :3])
    return small


def _constant(value: Any) -> np.ndarray:
    result = np.empty((SAMPLES, 3))
    result[:] = value if isinstance(value, int | float) else value[:3]
    return result


def _typical(colors: np.ndarray) -> np.ndarray:
    """Samples of many colours, from dark to light."""
    colors = colors[:: len(colors) // 4099 + 1]
    places = ((np.arange(SAMPLES) + 0.5) / SAMPLES * len(colors)).astype(int)
    return colors[np.argsort(colors.sum(axis=1), kind="stable")[places]].astype(float)


def _from_hsv(hsv: np.ndarray) -> np.ndarray:
    return np.array([colorsys.hsv_to_rgb(h % 1, min(max(s, 0), 1), v) for h, s, v in np.nan_to_num(hsv)])
