"""Reduces a material's node graph to a `Surface`, without rendering it.

Colours are taken as they are on most of the surface. Opacity is taken at its least,
so that a graph which cannot be followed does not pass for solid.
"""

from typing import Any

import bpy
import numpy as np

from blender_server.geometry.model import LUMA, Surface
from blender_server.worker.sockets import Groups, Sockets, Thumbnails

_CLEAR = Surface(opacity=0.0)


class Materials:
    """Surfaces, remembered until they are said to have changed."""

    def __init__(self) -> None:
        self._surfaces: dict[int, Surface] = {}
        self._images: Thumbnails = {}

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

    def lamp(self, light: bpy.types.Light) -> tuple[float, np.ndarray]:
        """The power and the colour of a light, its nodes included."""
        color = np.array(light.color)
        if not (light.use_nodes and light.node_tree):
            return light.energy, color
        glow = _Graph(None, self._images).output(light.node_tree)
        peak = max(*glow.color, 1e-9)
        return light.energy * peak * glow.emission / max(LUMA @ glow.color, 1e-9), color * glow.color / peak

    def world_light(self, world: bpy.types.World | None) -> Surface:
        """The colour and the emission of a world."""
        if world is None:
            return _CLEAR
        if world.use_nodes and world.node_tree:
            return _Graph(None, self._images).output(world.node_tree)
        return Surface(color=tuple(world.color), emission=float(LUMA @ world.color))


class _Graph(Sockets):
    """A graph's shaders."""

    def output(self, tree: bpy.types.NodeTree) -> Surface:
        node = tree.get_output_node("CYCLES")
        return self._shader(node.inputs["Surface"], ()) if node else _CLEAR

    def _shader(self, socket: Any, groups: Groups) -> Surface:
        source, groups = self.source(socket, groups)
        if not source.is_output:
            return _CLEAR
        node = source.node

        def number(name: str, otherwise: float = 0.0) -> float:
            return (
                float(np.median(self.value(node.inputs[name], groups).mean(axis=1)))
                if name in node.inputs
                else otherwise
            )

        def paint(socket: Any) -> Surface:
            self.saw_picture = False
            samples = self.value(socket, groups)
            pattern = (
                "image" if self.saw_picture else "procedural" if np.ptp(samples, axis=0).max() > 0.02 else ""
            )
            return Surface(color=tuple(np.median(samples, axis=0).tolist()), pattern=pattern)

        if source.type != "SHADER":  # A colour that is plugged in as a shader glows.
            surface = paint(socket)
            return surface._replace(emission=float(LUMA @ surface.color))
        if node.type in ("MIX_SHADER", "ADD_SHADER"):
            one, two = (self._shader(each, groups) for each in node.inputs[-2:])
            if node.type == "ADD_SHADER":
                sums: dict[str, Any] = {
                    "opacity": max(one.opacity, two.opacity),
                    "emission": one.emission + two.emission,
                }
                return _mix(one, two, 0.5)._replace(**sums)
            shares = np.clip(self.value(node.inputs[0], groups).mean(axis=1), 0, 1)
            opacity = min(one.opacity + share * (two.opacity - one.opacity) for share in shares.tolist())
            return _mix(one, two, float(np.median(shares)))._replace(opacity=opacity)
        if node.type in ("BSDF_TRANSPARENT", "HOLDOUT") or "VOLUME" in node.type or not node.inputs:
            return _CLEAR
        surface = paint(node.inputs[0])._replace(roughness=number("Roughness", 0.5))
        if node.type == "BSDF_PRINCIPLED":
            glow = number("Emission Strength")
            light = paint(node.inputs["Emission Color"]) if glow else surface
            glow *= float(LUMA @ light.color)
            return surface._replace(
                color=light.color if glow > 1 else surface.color,
                pattern=surface.pattern or (light.pattern if glow else ""),
                metallic=number("Metallic"),
                opacity=float(np.clip(self.value(node.inputs["Alpha"], groups).mean(axis=1).min(), 0, 1)),
                transmission=number("Transmission Weight"),
                emission=glow,
            )
        if node.type in ("EMISSION", "BACKGROUND"):
            return surface._replace(emission=number("Strength") * float(LUMA @ surface.color))
        if node.type in ("BSDF_GLASS", "BSDF_REFRACTION"):
            return surface._replace(transmission=1.0)
        if node.type in ("BSDF_GLOSSY", "BSDF_ANISOTROPIC"):
            return surface._replace(metallic=1.0)
        return surface._replace(roughness=1.0)


def _mix(one: Surface, two: Surface, share: float) -> Surface:
    """Two shaders mixed. A clear one adds nothing to the look."""
    seen = (1 - share) * one.opacity + share * two.opacity
    weight = share * two.opacity / seen if seen else share
    if one.opacity and two.opacity and abs(one.metallic - two.metallic) == 1:
        # A little gloss over a diffuse colour is a varnish, which leaves the colour as it is.
        weight = round(weight) if (weight if two.metallic else 1 - weight) < 0.35 else weight
    blended: dict[str, Any] = {
        name: (1 - weight) * getattr(one, name) + weight * getattr(two, name)
        for name in ("metallic", "roughness", "transmission", "emission")
    }
    color = (1 - weight) * np.array(one.color) + weight * np.array(two.color)
    pattern = (one.pattern if weight < 1 else "") or (two.pattern if weight > 0 else "")
    return Surface(color=tuple(color.tolist()), opacity=seen, pattern=pattern, **blended)
