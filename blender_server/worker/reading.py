"""Reads evaluated meshes, instances and cameras out of a depsgraph, for the viewport or for a render."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from blender_server.geometry.model import Mesh, Part, Surface
from blender_server.geometry.view import View
from blender_server.worker.materials import Materials

_DRAWN_AS_MESH = ("CURVE", "FONT", "META", "SURFACE", "CURVES", "POINTCLOUD", "VOLUME")
_INSTANCING = ("NODES", "PARTICLE_SYSTEM")


@dataclass
class Body:
    """All that one object draws, and what that is made from.

    Attributes:
        sources: The objects that it shows, itself included, by `session_uid`.
        slots: The original materials in each part's slots.
    """

    parts: list[Part] = field(default_factory=list)
    sources: dict[int, bpy.types.Object] = field(default_factory=dict)
    slots: list[list[Any]] = field(default_factory=list)


def may_instance(evaluated: bpy.types.Object) -> bool:
    """Whether its geometry can be found only by walking the instances. Curves and text are drawn that way."""
    return (
        evaluated.type in _DRAWN_AS_MESH
        or evaluated.instance_type != "NONE"
        or any(modifier.type in _INSTANCING for modifier in evaluated.modifiers)
    )


def shows_to_camera(item: bpy.types.Object) -> bool:
    """Whether an object's own settings let a render show it."""
    return item.visible_camera and not (item.hide_render or item.is_holdout or item.is_shadow_catcher)


def matrix_of(evaluated: bpy.types.Object) -> np.ndarray:
    """Its world matrix as a stack of one."""
    rows = evaluated.matrix_world
    return np.array([(rows[0][:], rows[1][:], rows[2][:], rows[3][:])], np.float32)


def view_of(camera: bpy.types.Object) -> View:
    """What an evaluated camera sees. Any other object, as in Blender, is a camera with a default lens."""
    matrix = matrix_of(camera)[0].astype(float)
    matrix[:3, :3] = camera.matrix_world.to_3x3().normalized()
    if camera.type != "CAMERA":
        return View(matrix)
    lens = camera.data
    sensor = lens.sensor_height if lens.sensor_fit == "VERTICAL" else lens.sensor_width
    flat = lens.type == "ORTHO"
    half_width = max(lens.ortho_scale, 1e-6) / 2 if flat else sensor / 2 / lens.lens
    return View(matrix, half_width, flat, (lens.shift_x, lens.shift_y), lens.clip_start, lens.clip_end)


class Reader:
    """One pass over one state of a depsgraph. A mesh that many objects share is read once."""

    def __init__(self, depsgraph: bpy.types.Depsgraph, materials: Materials) -> None:
        self._depsgraph = depsgraph
        self._materials = materials
        self._override = depsgraph.view_layer.material_override
        self._meshes: dict[int, Mesh] = {}

    def plain(self, evaluated: bpy.types.Object) -> Body:
        """The body of an object that instances nothing."""
        body = Body()
        if evaluated.type == "MESH":
            mesh = self._mesh(evaluated)
            if len(mesh.triangles):
                slots, surfaces = self.dress(evaluated)
                body.parts.append(Part(mesh, surfaces, matrix_of(evaluated), ""))
                body.slots.append(slots)
        return body

    def walk(self, owners: Container[int] | None = None) -> dict[int, Body]:
        """The bodies of the objects with these `session_uid`s, or of all, instances included."""
        bodies: dict[int, Body] = {}
        groups: dict[tuple[int, int, int], tuple[Mesh, Any, str, list[int]] | None] = {}
        uids: dict[bpy.types.Object, int] = {}
        index = -1
        for index, instance in enumerate(self._depsgraph.object_instances):
            item, parent = instance.object, instance.parent
            owner = parent or item
            uid = uids.get(owner) or uids.setdefault(owner, owner.original.session_uid)
            if owners is not None and uid not in owners:
                continue
            source, data = item.original, item.data
            key = uid, source.as_pointer(), data.as_pointer() if data else 0
            if key not in groups:
                body = bodies.setdefault(uid, Body())
                body.sources[source.session_uid] = source
                groups[key] = None
                if item.type == "MESH" and instance.show_self and (not parent or item.visible_camera):
                    name = "" if source.session_uid == uid else source.name
                    groups[key] = self._mesh(item), self.dress(item), name, []
            if group := groups[key]:
                group[3].append(index)
        matrices = np.empty((index + 1, 4, 4), np.float32)
        if index >= 0:
            self._depsgraph.object_instances.foreach_get("matrix_world", matrices.ravel())
        for (uid, _, _), group in groups.items():
            if group and len(group[0].triangles):
                mesh, (slots, surfaces), name, rows = group
                placed = np.ascontiguousarray(matrices[rows].transpose(0, 2, 1))
                bodies[uid].parts.append(Part(mesh, surfaces, placed, name))
                bodies[uid].slots.append(slots)
        return bodies

    def dress(self, evaluated: bpy.types.Object) -> tuple[list[Any], tuple[Surface, ...]]:
        """The original materials in an object's slots, and their surfaces."""
        used = [self._override] if self._override else [slot.material for slot in evaluated.material_slots]
        slots = [material and material.original for material in used] or [None]
        return slots, self.surfaces(slots, evaluated)

    def surfaces(self, slots: list[Any], owner: bpy.types.Object) -> tuple[Surface, ...]:
        """The surfaces of original materials."""
        return tuple([self._materials.surface(material, owner, self._depsgraph) for material in slots])

    def _mesh(self, evaluated: bpy.types.Object) -> Mesh:
        data = evaluated.data
        key = data.as_pointer()
        if key not in self._meshes:
            if data.is_editmode:  # Its arrays are empty until they are converted.
                self._meshes[key] = _read_mesh(evaluated.to_mesh())
                evaluated.to_mesh_clear()
            else:
                self._meshes[key] = _read_mesh(data)
        return self._meshes[key]


def read_array(items: bpy.types.bpy_prop_collection, name: str, dtype: type, *shape: int) -> np.ndarray:
    """Reads a property in bulk. Only its own dtype takes Blender's fast path."""
    values: np.ndarray = np.empty((len(items), *shape), dtype)
    items.foreach_get(name, values.ravel())
    return values


def _read_mesh(data: bpy.types.Mesh) -> Mesh:
    attributes = data.attributes
    if not len(data.loops):
        return Mesh(np.empty((0, 3), np.float32), np.empty((0, 3), np.int32), np.empty(0, np.int32))
    vertices = read_array(attributes["position"].data, "vector", np.float32, 3)
    corners = read_array(attributes[".corner_vert"].data, "value", np.int32)
    # Checked before Blender triangulates, which would read out of bounds.
    if corners.view(np.uint32).max() >= len(vertices):
        raise ValueError(f"the mesh {data.name!r} has a face whose vertices do not exist")
    triangles = corners.take(read_array(data.loop_triangles, "loops", np.uint32, 3))
    slots = np.zeros(len(triangles), np.int32)
    indices = attributes.get("material_index")
    if indices and indices.domain == "FACE" and indices.data_type == "INT":
        faces = read_array(data.loop_triangle_polygons, "value", np.int32)
        slots = read_array(indices.data, "value", np.int32).take(faces)
    return Mesh(vertices, triangles, slots)
