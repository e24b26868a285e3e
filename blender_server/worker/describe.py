"""Objects and scenes as JSON data. Fields that are empty or at their default are left out."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from blender_server.geometry.model import Part, Surface, enclose
from blender_server.limits import capped
from blender_server.worker.materials import Materials
from blender_server.worker.reading import read_array

_PLAIN_PROPERTIES = ("BOOLEAN", "INT", "FLOAT", "STRING", "ENUM")
_NOISE = (
    "show_expanded",
    "is_active",
    "execution_time",
    "persistent_uid",
    "use_pin_to_last",
    "show_group_selector",
    "show_in_editmode",
    "name",
    "type",
)


def numbers(values: Iterable[float], digits: int = 4) -> list[float | None]:
    """Rounds values for display. What is not finite becomes null, since JSON has no such numbers."""
    return [round(value, digits) + 0.0 if math.isfinite(value) else None for value in values]


def number(value: float) -> float | None:
    """`numbers` for a single value."""
    return numbers([value])[0]


def surface_summary(surface: Surface) -> dict[str, Any]:
    """A material's colour, and whatever else is not as in a new material."""
    summary: dict[str, Any] = {"color": numbers(surface.color, 3)}
    for name, value, default in zip(Surface._fields[2:], surface[2:], Surface()[2:], strict=True):
        if value != default:
            summary[name] = number(value) if isinstance(value, float) else value
    return summary


def summary(
    item: bpy.types.Object, evaluated: bpy.types.Object | None, parts: Sequence[Part]
) -> dict[str, Any]:
    """An object's entry in the scene JSON. `evaluated` is None for one that the depsgraph leaves out."""
    matrix = world_matrix(item, evaluated)
    location, turn, scale = matrix.decompose()
    entry: dict[str, Any] = {"name": item.name_full, "type": item.type, "location": numbers(location)}
    entry["dimensions"] = numbers(
        _dimensions(matrix, parts) if parts else _box_size(evaluated or item, scale)
    )
    rotation = numbers(map(math.degrees, turn.to_euler()), 2)
    scaling = numbers(scale)
    materials = [surface.name for part in parts for surface in part.surfaces]
    materials = materials or [slot.material.name for slot in item.material_slots if slot.material]
    instances = sum(len(part.matrices) for part in parts)
    optional = {
        "rotation_deg": rotation != [0, 0, 0] and rotation,
        "scale": scaling != [1, 1, 1] and scaling,
        "triangles": sum(part.triangle_count for part in parts),
        "instances": instances > 1 and instances,
        "parent": item.parent and item.parent.name_full,
        "materials": capped([name for name in dict.fromkeys(materials) if name]),
        "modifiers": capped([modifier.type for modifier in item.modifiers]),
        "animation": _animation(item),
    }
    entry |= {name: value for name, value in optional.items() if value}
    data = (evaluated or item).data
    if item.type == "LIGHT":
        energy, color = Materials().lamp(data)
        entry["light"] = {
            "type": data.type,
            "energy": number(float(energy)),
            "color": numbers(color.tolist(), 3),
        }
    elif item.type == "CAMERA":
        entry["camera"] = {"type": data.type, "lens": number(data.lens)}
    elif item.type == "ARMATURE":
        entry["bones"] = len(data.bones)
    elif item.type == "FONT":
        entry["text"] = data.body[:80]
    return entry


def details(
    item: bpy.types.Object, evaluated: bpy.types.Object | None, parts: Sequence[Part]
) -> dict[str, Any]:
    """All that `get_object_info` and the judge learn about an object. Its lists are not capped."""
    entry = summary(item, evaluated, parts)
    shown = evaluated or item
    data = shown.data
    surfaces = {surface.name: surface for part in parts for surface in part.surfaces if surface.name}
    box = enclose([part.bounds() for part in parts]).tolist() if parts else []
    optional = {
        "bounds": [numbers(corner) for corner in box],
        "data": item.data and item.data.name,
        "materials": {name: surface_summary(surface) for name, surface in surfaces.items()},
        "modifiers": [_settings(modifier) for modifier in shown.modifiers],
        "constraints": [_settings(constraint) for constraint in shown.constraints],
        "rigid_body": item.rigid_body and _settings(item.rigid_body),
        "vertex_groups": item.vertex_groups.keys(),
        "shadowless": not shown.visible_shadow,
        "instance_type": item.instance_type != "NONE" and item.instance_type,
    }
    entry |= {name: value for name, value in optional.items() if value}
    if item.type == "MESH":
        mesh = item.data
        entry["mesh"] = {
            "vertices": len(mesh.vertices),
            "faces": len(mesh.polygons),
            "uv": mesh.uv_layers.keys(),
        }
        if evaluated and not data.is_editmode and data.uv_layers.active and len(data.loops):
            entry["mesh"]["unwrapped"] = _unwrapped(data)
        if mesh.shape_keys:
            entry["shape_keys"] = mesh.shape_keys.key_blocks.keys()
    elif item.type == "LIGHT":
        sizes = ("size", "shadow_soft_size", "spot_size", "angle")
        entry["light"] |= {name: number(getattr(data, name)) for name in sizes if hasattr(data, name)}
    elif item.type == "CAMERA":
        entry["camera"] |= {"sensor_width": number(data.sensor_width), "depth_of_field": data.dof.use_dof}
        entry["camera"] |= {
            "f_stop": number(data.dof.aperture_fstop),
            "ortho_scale": number(data.ortho_scale),
        }
    elif item.type == "ARMATURE" and shown.pose:
        matrix = world_matrix(item, evaluated)
        entry["bones"] = [
            {
                "name": bone.name,
                "parent": bone.parent and bone.parent.name,
                "head": numbers(matrix @ bone.head),
                "tail": numbers(matrix @ bone.tail),
            }
            for bone in shown.pose.bones
        ]
    return entry


def world_matrix(item: bpy.types.Object, evaluated: bpy.types.Object | None = None) -> Matrix:
    """Where an object is. Blender does not update `matrix_world` of one that it does not evaluate."""
    if evaluated:
        return evaluated.matrix_world
    if item.parent is None:
        return item.matrix_basis
    return world_matrix(item.parent) @ item.matrix_parent_inverse @ item.matrix_basis


def timeline(scene: bpy.types.Scene) -> dict[str, Any]:
    """The scene's camera and its place in time."""
    return {
        "camera": scene.camera and scene.camera.name,
        "frame": scene.frame_current,
        "frame_range": [scene.frame_start, scene.frame_end],
        "fps": number(scene.render.fps / scene.render.fps_base),
    }


def _box_size(item: bpy.types.Object, scale: Sequence[float]) -> list[float]:
    low, high = item.bound_box[0], item.bound_box[6]
    return [abs((high[n] - low[n]) * scale[n]) for n in range(3)]


def _dimensions(matrix: Matrix, parts: Sequence[Part]) -> list[float]:
    """The size along the object's own axes, as in Blender, but with its instances."""
    first = parts[0]
    if len(parts) == 1 and len(first.matrices) == 1 and not first.source:
        low, high = first.mesh.box.tolist()
        axes = first.matrices[0, :3, :3].T.tolist()
        return [(high[n] - low[n]) * math.hypot(*axes[n]) for n in range(3)]
    space = np.array(matrix.to_quaternion().inverted().to_matrix().to_4x4())
    low, high = enclose([part.bounds(space) for part in parts])
    return (high - low).tolist()


def _unwrapped(mesh: bpy.types.Mesh) -> float:
    """The share of its triangles that take up room in its UV map."""
    places = read_array(mesh.uv_layers.active.uv, "vector", np.float32, 2)
    corners = read_array(mesh.loop_triangles, "loops", np.uint32, 3)
    a, b, c = places[corners[:: len(corners) // 5000 + 1].T]
    u, v = b - a, c - a
    return round(float(np.mean(np.abs(u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]) > 1e-12)), 3)


def _animation(item: bpy.types.Object) -> dict[str, Any]:
    animation: dict[str, Any] = {}
    for owner in (item, item.data, getattr(item.data, "shape_keys", None)):
        if data := getattr(owner, "animation_data", None):
            if data.action and data.action.fcurves:
                paths = [curve.data_path[:60] for curve in data.action.fcurves]
                animation["keyed"] = capped(list(dict.fromkeys(animation.get("keyed", []) + paths)))
                animation.setdefault("frames", numbers(data.action.curve_frame_range))
            for name, count in (("drivers", len(data.drivers)), ("nla_tracks", len(data.nla_tracks))):
                if count:
                    animation[name] = animation.get(name, 0) + count
    return animation


def _settings(struct: bpy.types.bpy_struct) -> dict[str, Any]:
    """The type of a modifier or the like, and its settings that are not at their default."""
    settings = {name: getattr(struct, name) for name in ("name", "type") if hasattr(struct, name)}
    for field in struct.bl_rna.properties:
        name = field.identifier
        if field.is_readonly or name in _NOISE:
            continue
        value = getattr(struct, name)
        if isinstance(value, bpy.types.ID):
            settings[name] = value.name
        elif field.type in _PLAIN_PROPERTIES and not isinstance(value, set):
            if getattr(field, "is_array", False):
                if field.array_length <= 4 and value[:] != field.default_array[:]:
                    settings[name] = numbers(value)
            elif value != field.default:
                settings[name] = number(value) if isinstance(value, float) else value
    if tree := getattr(struct, "node_group", None):
        sockets = [each for each in tree.interface.items_tree if getattr(each, "in_out", "") == "INPUT"]
        values = {each.name: struct.get(each.identifier) for each in sockets}
        settings["inputs"] = {name: _plain(value) for name, value in values.items() if value is not None}
    return settings


def _plain(value: Any) -> Any:
    if isinstance(value, bpy.types.ID):
        return value.name
    if hasattr(value, "to_list"):
        return numbers(value.to_list())
    return number(value) if isinstance(value, float) else value if isinstance(value, int) else str(value)
