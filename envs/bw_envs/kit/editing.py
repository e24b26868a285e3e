"""Changes to objects that are already there."""

import math
from typing import Any

import bpy
from mathutils import Matrix, Vector

from bw_envs.kit.materials import material
from bw_envs.kit.shapes import link, named


def remove(part: str) -> None:
    """Deletes a part."""
    for item in named(part):
        bpy.data.objects.remove(item)


def move(part: str, by: list[float], outward: bool = False) -> None:
    """Moves a part. With `outward`, what lies at negative X moves the opposite way."""
    for item in named(part):
        item.location += Vector(by) * (-1 if outward and item.location.x < 0 else 1)


def stretch(part: str, factors: list[float]) -> None:
    """Scales a part's meshes, so that their bevels keep their width."""
    for item in named(part):
        item.data.transform(Matrix.Diagonal((*factors, 1)))


def repaint(part: str, look: dict) -> None:
    """Gives a part another material."""
    for item in named(part):
        item.data.materials[0] = material(**look)


def subdivide(part: str, levels: int) -> None:
    """Cuts a part's faces finer, without changing its shape."""
    for item in named(part):
        finer = item.modifiers.new("Finer", "SUBSURF")
        finer.subdivision_type, finer.levels, finer.render_levels = "SIMPLE", levels, levels


def bake(part: str) -> None:
    """Replaces a part's instances and modifiers by plain meshes, each with data of its own."""
    copies, owners = [], []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.object.type == "MESH" and each.object.name.startswith(part) and each.object.data.polygons:
            copies.append((bpy.data.meshes.new_from_object(each.object), each.matrix_world.copy()))
            owners.append((each.parent or each.object).original)
    for owner in dict.fromkeys(owners):
        bpy.data.objects.remove(owner)
    for mesh, place in copies:
        link(part, mesh).matrix_world = place


def fuse(part: str) -> None:
    """Joins a part's objects into one."""
    items = named(part)
    with bpy.context.temp_override(active_object=items[0], selected_editable_objects=items):
        bpy.ops.object.join()


def unwrap(parts: list[str]) -> None:
    """Gives each face UVs by projecting it along its main axis."""
    for item in named(*parts):
        mesh = item.data
        layer = mesh.uv_layers.new(name="UVMap")
        for face in mesh.polygons:
            facing = max(range(3), key=lambda axis: abs(face.normal[axis]))
            for corner, vertex in zip(face.loop_indices, face.vertices, strict=True):
                layer.uv[corner].vector = [
                    0.5 + x / 2 for n, x in enumerate(mesh.vertices[vertex].co) if n != facing
                ]


def label(words: list[str], places: list[list[float]], size: float, look: dict) -> None:
    """Adds raised lettering that lies flat, centred on each place."""
    for word, place in zip(words, places, strict=True):
        text = bpy.data.curves.new("Label", "FONT")
        text.body, text.size, text.extrude, text.resolution_u = word, size, 0.02 * size, 3
        text.align_x = text.align_y = "CENTER"
        text.materials.append(material(**look))
        link("Label", text).location = Vector(place) + Vector((0, 0, text.extrude))


def photo_card(name: str, picture: str, height: float) -> Any:
    """Stands a flat card with a picture on it at the origin."""
    bpy.ops.mesh.primitive_plane_add(size=height, location=(0, 0, height / 2), rotation=(math.pi / 2, 0, 0))
    card, printed = bpy.context.object, material("Print", [1, 1, 1])
    card.name = name
    card.data.materials.append(printed)
    photo = printed.node_tree.nodes.new("ShaderNodeTexImage")
    photo.image = bpy.data.images.load(picture)
    printed.node_tree.links.new(photo.outputs[0], printed.node_tree.nodes["Principled BSDF"].inputs[0])
