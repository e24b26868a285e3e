"""Instances and arrays."""

import math
from typing import Any

import bpy
from mathutils import Matrix

from bw_envs.kit.shapes import link, named


def prototype(part: str) -> Any:
    """Moves a part out of the scene, into a collection to be instanced."""
    collection = bpy.data.collections.new(part)
    for item in named(part):
        place = item.matrix_world.copy()
        item.parent, item.matrix_basis = None, place
        bpy.context.scene.collection.objects.unlink(item)
        collection.objects.link(item)
    return collection


def scatter(part: str, places: list[list[float]]) -> None:
    """Instances a part at each (x, y, z, scale) with geometry nodes."""
    points = bpy.data.meshes.new("Planting plan")
    points.from_pydata([place[:3] for place in places], [], [])
    points.attributes.new("size", "FLOAT", "POINT").data.foreach_set("value", [place[3] for place in places])
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("CollectionInfo", "InputNamedAttribute", "InstanceOnPoints")
    source, size, place = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    source.inputs["Collection"].default_value, size.inputs["Name"].default_value = prototype(part), "size"
    tree.links.new(tree.nodes.new("NodeGroupInput").outputs[0], place.inputs["Points"])
    tree.links.new(source.outputs[0], place.inputs["Instance"])
    tree.links.new(size.outputs[0], place.inputs["Scale"])
    tree.links.new(place.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    link("Planting", points).modifiers.new("Scatter", "NODES").node_group = tree


def scatter_empties(part: str, places: list[list[float]]) -> None:
    """The same as `scatter`, with an empty that instances a collection at each place."""
    collection = prototype(part)
    for *location, scale in places:
        marker = link("Planting", None)
        marker.instance_type, marker.instance_collection = "COLLECTION", collection
        marker.location, marker.scale = location, (scale,) * 3


def spiral(parts: list[str], count: int, rise: float, degrees: float) -> None:
    """Repeats parts up and round the Z axis with live Array modifiers."""
    for item in named(*parts):
        step = link("Offset", None)
        step.matrix_world = (
            Matrix.Translation((0, 0, rise))
            @ Matrix.Rotation(math.radians(degrees), 4, "Z")
            @ item.matrix_world
        )
        array = item.modifiers.new("Spiral", "ARRAY")
        array.count, array.use_relative_offset, array.use_object_offset, array.offset_object = (
            count,
            False,
            True,
            step,
        )
