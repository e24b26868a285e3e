"""The typed tools' edits. The caller has validated the arguments, and each edit fails before it writes."""

import difflib
import math
from collections.abc import Sequence

import bmesh
import bpy
from mathutils import Euler, Matrix

from blender_server.errors import Fault

Triple = Sequence[float]


def find_object(name: str) -> bpy.types.Object:
    """Returns the scene's object of that name, or raises a `Fault` that suggests similar ones."""
    objects = bpy.context.scene.objects
    found = objects.get(name) if "\0" not in name else None
    found = found or next((linked for linked in objects if linked.name_full == name), None)
    if found is None:
        close = difflib.get_close_matches(name, objects.keys(), 3, 0.5)
        hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
        raise Fault("invalid_action", f"The scene has no object named {name!r}.{hint}")
    return found


def add_primitive(shape: str, name: str | None, location: Triple, size: Triple, rotation: Triple) -> str:
    """Adds a mesh whose own box has the given size, and returns a report."""
    shell = bmesh.new()
    shell.loops.layers.uv.new("UVMap")
    if shape == "cube":
        bmesh.ops.create_cube(shell, size=1, calc_uvs=True)
    elif shape == "plane":
        bmesh.ops.create_grid(shell, x_segments=1, y_segments=1, size=0.5, calc_uvs=True)
    elif shape == "sphere":
        bmesh.ops.create_uvsphere(shell, u_segments=32, v_segments=16, radius=0.5, calc_uvs=True)
    else:
        top = 0.5 if shape == "cylinder" else 0
        bmesh.ops.create_cone(
            shell, cap_ends=True, segments=32, radius1=0.5, radius2=top, depth=1, calc_uvs=True
        )
    for face in shell.faces:
        face.smooth = shape not in ("cube", "plane")
    shell.transform(Matrix.Diagonal((*size, 1)))
    mesh = bpy.data.meshes.new(name or shape.title())
    shell.to_mesh(mesh)
    shell.free()
    mesh.set_sharp_from_angle(angle=math.radians(40))
    created = bpy.data.objects.new(name or shape.title(), mesh)
    created.location, created.rotation_euler = location, _radians(rotation)
    bpy.context.scene.collection.objects.link(created)
    return f"Added {created.name!r}."


def set_transform(
    object_name: str, location: Triple | None, rotation: Triple | None, scale: Triple | None
) -> str:
    """Sets the given parts of an object's world transform, and returns a report."""
    target = find_object(object_name)
    if target.parent is None and target.rotation_mode == "XYZ":
        # Exact, also where a scale of 0 could not be told from the matrix.
        for name, value in (("location", location), ("rotation_euler", _radians(rotation)), ("scale", scale)):
            if value is not None:
                setattr(target, name, value)
    else:
        now = target.matrix_world.decompose()
        turn = now[1] if rotation is None else Euler(_radians(rotation))
        target.matrix_world = Matrix.LocRotScale(location or now[0], turn, scale or now[2])
    return f"Transformed {target.name!r}."


def set_material(object_name: str, color: Triple, metallic: float, roughness: float) -> str:
    """Gives all of an object's faces one new material, and returns a report."""
    target = find_object(object_name)
    if not hasattr(target.data, "materials"):
        raise Fault("invalid_action", f"{target.name!r} is of type {target.type}, which takes no material.")
    material = bpy.data.materials.new(f"{target.name} material")
    material.use_nodes = True
    material.diffuse_color = (*color, 1)
    inputs = material.node_tree.nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (*color, 1)
    inputs["Metallic"].default_value = metallic
    inputs["Roughness"].default_value = roughness
    if not target.material_slots:
        target.data.materials.append(None)
    for slot in target.material_slots:
        if target.data.users > 1:  # Objects that share the mesh keep their look.
            slot.link = "OBJECT"
        replaced, slot.material = slot.material, material
        if replaced and not replaced.users:
            bpy.data.materials.remove(replaced)
    return f"Gave {target.name!r} the material {material.name!r}."


def delete_object(object_name: str) -> str:
    """Deletes an object, leaving its children where they are, and returns a report."""
    target = find_object(object_name)
    for child in target.children:
        place = child.matrix_world.copy()
        child.parent = None
        child.matrix_world = place
    bpy.data.objects.remove(target)
    return f"Deleted {object_name!r}."


def _radians(degrees: Triple | None) -> list[float] | None:
    return None if degrees is None else [math.radians(angle) for angle in degrees]
