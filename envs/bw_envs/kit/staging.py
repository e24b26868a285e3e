"""Floors, lights and cameras."""

import math
from typing import Any

import bpy
from mathutils import Vector

from bw_envs.kit.materials import material
from bw_envs.kit.shapes import link


def aim(item: Any, at: Any, target: Any) -> None:
    """Puts a camera or a light at a place, looking at another."""
    item.location = at
    item.rotation_euler = (Vector(target) - Vector(at)).to_track_quat("-Z", "Y").to_euler()


def light(kind: str, energy: float, at: Any, target: Any, color: Any = (1, 1, 1), size: float = 0.1) -> None:
    """Adds a light. `size` is an area's side, a bulb's radius or a sun's angle."""
    lamp = bpy.data.lights.new("Light", kind)
    lamp.energy, lamp.color = energy, color
    setattr(lamp, {"AREA": "size", "SUN": "angle"}.get(kind, "shadow_soft_size"), size)
    aim(link("Light", lamp), at, target)


def camera(at: Any, target: Any, lens: float = 50) -> None:
    """Adds the scene's camera."""
    bpy.context.scene.camera = link("Camera", bpy.data.cameras.new("Camera"))
    bpy.context.scene.camera.data.lens, bpy.context.scene.camera.data.clip_start = lens, 0.01
    aim(bpy.context.scene.camera, at, target)


def sky(color: Any, strength: float) -> None:
    """Sets the world's light, and a plain view transform that keeps colours true."""
    inputs = bpy.context.scene.world.node_tree.nodes["Background"].inputs
    inputs["Color"].default_value, inputs["Strength"].default_value = (*color, 1), strength
    bpy.context.scene.view_settings.view_transform = "Khronos PBR Neutral"
    bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y = 1200, 1200


def studio(
    azimuth: float = 32, elevation: float = 20, bounds: Any = None, floor: Any = (0.5, 0.52, 0.55)
) -> None:
    """Adds a floor, soft light and a camera that frames `bounds`, or else all that is in the scene."""
    corners = [Vector(corner) for corner in bounds or ()] or [
        each.matrix_world @ Vector(corner)
        for each in bpy.context.evaluated_depsgraph_get().object_instances
        if each.object.type == "MESH"
        for corner in each.object.bound_box
    ]
    low, high = (Vector(map(end, zip(*corners or [(0, 0, 0)], strict=True))) for end in (min, max))
    centre, radius = (low + high) / 2, max((high - low).length / 2, 0.01)

    def towards(around: float, up: float) -> Any:
        around, up = math.radians(around), math.radians(up)
        return Vector((math.sin(around) * math.cos(up), -math.cos(around) * math.cos(up), math.sin(up)))

    if floor:
        ground, side = bpy.data.meshes.new("Studio floor"), 150 * radius
        ground.from_pydata(
            [(-side, -side, 0), (side, -side, 0), (side, side, 0), (-side, side, 0)], [], [range(4)]
        )
        ground.materials.append(material("Studio floor", floor, roughness=0.9))
        link("Studio floor", ground).location.z = -0.0002 * radius
    sky((0.9, 0.94, 1.0), 0.55)
    light(
        "AREA",
        190 * radius**2,
        centre + 5 * radius * towards(azimuth - 65, 50),
        centre,
        (1, 0.95, 0.88),
        2 * radius,
    )
    light("AREA", 50 * radius**2, centre + 5 * radius * towards(azimuth + 120, 35), centre, size=3 * radius)
    camera(centre + 4.3 * radius * towards(azimuth, elevation), centre, lens=70)
