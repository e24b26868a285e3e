"""Reduces a material's node graph to a `Surface`, without rendering it.

Each socket comes to a range of RGB values. Colours are taken from its middle. Opacity is taken from its low
end, so that a graph which cannot be followed does not pass for solid.
"""

import operator
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from blender_server.geometry.model import Surface, to_linear

Groups = tuple[bpy.types.Node, ...]

_MAX_VISITS = 2000
_ANY = np.array([(0.0, 0.0, 0.0), (1.0, 1.0, 1.0)])
_CLEAR = Surface(opacity=0.0)
_LUMA = np.array([0.2126, 0.7152, 0.0722])
_ARITHMETIC: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "ADD": operator.add,
    "SUBTRACT": operator.sub,
    "MULTIPLY": operator.mul,
    "DIVIDE": lambda a, b: a / np.where(b == 0, np.inf, b),
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "SCREEN": lambda a, b: a + b - a * b,
    "MIX": lambda a, b: b,
}


class Materials:
    """Surfaces, remembered until they are said to have changed."""

    def __init__(self) -> None:
        self._surfaces: dict[int, Surface] = {}
        self._images: dict[int, tuple[np.ndarray, bool]] = {}

    def forget(self, materials: set[int]) -> None:
        """Drops the materials with these `session_uid`s."""
        for uid in materials:
            self._surfaces.pop(uid, None)

    def is_shared(self, material: bpy.types.Material | None) -> bool:
        """Whether a material that has been read looks the same on every object."""
        return material is None or material.session_uid in self._surfaces

    def surface(
        self, material: bpy.types.Material | None, owner: bpy.types.Object, depsgraph: bpy.types.Depsgraph
    ) -> Surface:
        """The look of an original material on an evaluated object."""
        if material is None:
            return Surface()
        uid = material.session_uid
        if uid in self._surfaces:
            return self._surfaces[uid]
        material = material.evaluated_get(depsgraph)
        graph = _Graph(owner, self._images)
        if material.use_nodes and material.node_tree:
            surface = graph.output(material.node_tree)
        else:
            surface = Surface("", tuple(material.diffuse_color[:3]), material.metallic, material.roughness)
        surface = surface._replace(name=material.original.name)
        if not graph.read_owner:
            self._surfaces[uid] = surface
        return surface

    def world_light(self, world: bpy.types.World | None) -> Surface:
        """The colour and the emission of a world."""
        if world is None:
            return _CLEAR
        if world.use_nodes and world.node_tree:
            return _Graph(None, self._images).output(world.node_tree)
        return Surface(color=tuple(world.color), emission=float(_LUMA @ world.color))


class _Graph:
    def __init__(self, owner: bpy.types.Object | None, images: dict[int, tuple[np.ndarray, bool]]) -> None:
        self._owner = owner
        self._images = images
        self._visits = 0
        self._saw_picture = False
        self.read_owner = False

    def output(self, tree: bpy.types.NodeTree) -> Surface:
        node = tree.get_output_node("CYCLES")
        return self._shader(node.inputs["Surface"], ()) if node else _CLEAR

    def _source(self, socket: Any, groups: Groups) -> tuple[Any, Groups]:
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

    def _shader(self, socket: Any, groups: Groups) -> Surface:
        source, groups = self._source(socket, groups)
        if not source.is_output:
            return _CLEAR
        node = source.node

        def number(name: str, otherwise: float = 0.0) -> float:
            return float(self._range(node.inputs[name], groups).mean()) if name in node.inputs else otherwise

        def paint(socket: Any) -> Surface:
            self._saw_picture = False
            low, high = self._range(socket, groups)
            pattern = (
                "image" if self._saw_picture else "procedural" if np.abs(high - low).max() > 0.02 else ""
            )
            return Surface(color=tuple(((low + high) / 2).tolist()), pattern=pattern)

        if source.type != "SHADER":  # A colour that is plugged in as a shader glows.
            surface = paint(socket)
            return surface._replace(emission=float(_LUMA @ surface.color))
        if node.type in ("MIX_SHADER", "ADD_SHADER"):
            one, two = (self._shader(each, groups) for each in node.inputs[-2:])
            if node.type == "ADD_SHADER":
                sums: dict[str, Any] = {
                    "opacity": max(one.opacity, two.opacity),
                    "emission": one.emission + two.emission,
                }
                return _mix(one, two, 0.5)._replace(**sums)
            shares = np.clip(self._range(node.inputs[0], groups).mean(axis=1), 0, 1)
            opacity = min(one.opacity + share * (two.opacity - one.opacity) for share in shares.tolist())
            return _mix(one, two, float(shares.mean()))._replace(opacity=opacity)
        if node.type in ("BSDF_TRANSPARENT", "HOLDOUT") or "VOLUME" in node.type or not node.inputs:
            return _CLEAR
        surface = paint(node.inputs[0])._replace(roughness=number("Roughness", 0.5))
        if node.type == "BSDF_PRINCIPLED":
            glow = number("Emission Strength")
            light = paint(node.inputs["Emission Color"]) if glow else surface
            glow *= float(_LUMA @ light.color)
            return surface._replace(
                color=light.color if glow > 1 else surface.color,
                pattern=surface.pattern or (light.pattern if glow else ""),
                metallic=number("Metallic"),
                opacity=float(np.clip(self._range(node.inputs["Alpha"], groups)[0].mean(), 0, 1)),
                transmission=number("Transmission Weight"),
                emission=glow,
            )
        if node.type in ("EMISSION", "BACKGROUND"):
            return surface._replace(emission=number("Strength") * float(_LUMA @ surface.color))
        if node.type in ("BSDF_GLASS", "BSDF_REFRACTION"):
            return surface._replace(transmission=1.0)
        if node.type in ("BSDF_GLOSSY", "BSDF_ANISOTROPIC"):
            return surface._replace(metallic=1.0)
        return surface._replace(roughness=1.0)

    def _range(self, socket: Any, groups: Groups) -> np.ndarray:
        """The least and the greatest RGB value at an input, (2, 3)."""
        source, groups = self._source(socket, groups)
        if not source.is_output:
            return _ANY if self._visits >= _MAX_VISITS else _constant(getattr(source, "default_value", 0.0))
        node = source.node
        kind = node.type
        inputs = [each for each in node.inputs if each.enabled]
        if kind in ("RGB", "VALUE"):
            return _constant(source.default_value)
        if kind in ("TEX_IMAGE", "TEX_ENVIRONMENT"):
            mean, varies = self._image(node.image)
            self._saw_picture |= varies
            return _constant(mean[3] if source.name == "Alpha" else mean)
        if kind == "VALTORGB":
            low, high = self._range(inputs[0], groups).mean(axis=1)
            colors = np.array([node.color_ramp.evaluate(at) for at in np.linspace(low, high, 9)])
            return _spread(colors[:, [3, 3, 3] if source.name == "Alpha" else [0, 1, 2]])
        if kind in ("MIX", "MIX_RGB"):
            share, one, two = (self._range(each, groups) for each in inputs[:3])
            plain = kind == "MIX" and node.data_type != "RGBA"
            blend = _ARITHMETIC.get("MIX" if plain else node.blend_type, lambda a, b: a)
            return _spread(
                [a + s * (blend(a, b) - a) for s in np.clip(share, 0, 1) for a in one for b in two]
            )
        if kind == "MATH" and node.operation in _ARITHMETIC:
            one, two = (self._range(each, groups) for each in inputs[:2])
            return _spread([_ARITHMETIC[node.operation](a, b) for a in one for b in two])
        if kind == "MAP_RANGE":
            return _spread([*self._range(inputs[3], groups), *self._range(inputs[4], groups)])
        if kind == "INVERT":
            share, color = (self._range(each, groups) for each in inputs[:2])
            return _spread([c + s * (1 - 2 * c) for s in share for c in color])
        if kind == "LIGHT_PATH":
            return _constant(float(source.name == "Is Camera Ray"))
        if kind in ("FRESNEL", "LAYER_WEIGHT"):
            return _spread([[0.15] * 3, [0.5] * 3])
        if kind in ("OBJECT_INFO", "VERTEX_COLOR", "ATTRIBUTE") and self._owner:
            return self._from_owner(node, source.name)
        swatches = [each for each in inputs if each.type == "RGBA"]
        if swatches and source.type == "RGBA" and socket.type == "RGBA":  # A checker, a brick, an adjustment.
            return _spread([end for each in swatches[:2] for end in self._range(each, groups)])
        return _ANY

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
                return _ANY
            colors = np.empty((len(layer.data), 4), np.float32)
            layer.data.foreach_get("color", colors.ravel())
        if output not in ("Color", "Alpha"):
            return _ANY
        colors = colors[:, [3, 3, 3] if output == "Alpha" else [0, 1, 2]]
        return colors.mean(axis=0) + colors.std(axis=0) * np.array([[-1.0], [1.0]])

    def _image(self, image: bpy.types.Image | None) -> tuple[np.ndarray, bool]:
        """An image's mean linear RGBA, and whether it shows more than one colour."""
        if image is None or not len(image.original.pixels):
            return np.array([1.0, 0.0, 1.0, 1.0]), False  # Blender's magenta for a missing texture.
        image = image.original
        if image.session_uid not in self._images:
            pixels = np.empty((len(image.pixels) // image.channels, image.channels), np.float32)
            image.pixels.foreach_get(pixels.ravel())
            sample = np.ones((len(pixels[:: len(pixels) // 4099 + 1]), 4))
            sample[:, : max(image.channels, 3)] = pixels[:: len(pixels) // 4099 + 1]
            if not image.is_float and image.colorspace_settings.name == "sRGB":
                sample[:, :3] = to_linear(sample[:, :3])
            self._images[image.session_uid] = (
                sample.mean(axis=0),
                bool(sample[:, :3].std(axis=0).max() > 0.01),
            )
        return self._images[image.session_uid]


def _constant(value: Any) -> np.ndarray:
    result = np.empty((2, 3))
    result[:] = value if isinstance(value, int | float) else value[:3]
    return result


def _spread(values: Any) -> np.ndarray:
    return np.array([np.min(values, axis=0), np.max(values, axis=0)])


def _mix(one: Surface, two: Surface, share: float) -> Surface:
    """Two shaders mixed. A clear one adds nothing to the look."""
    seen = (1 - share) * one.opacity + share * two.opacity
    weight = share * two.opacity / seen if seen else share
    blended: dict[str, Any] = {
        name: (1 - weight) * getattr(one, name) + weight * getattr(two, name)
        for name in ("metallic", "roughness", "transmission", "emission")
    }
    color = (1 - weight) * np.array(one.color) + weight * np.array(two.color)
    pattern = (one.pattern if weight < 1 else "") or (two.pattern if weight > 0 else "")
    return Surface(color=tuple(color.tolist()), opacity=seen, pattern=pattern, **blended)
