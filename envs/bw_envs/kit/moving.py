"""Keyframes, rigs and rigid bodies."""

import math
from typing import Any

import bpy
import numpy
from mathutils import Euler, Matrix, Vector

from bw_envs.kit.shapes import link, named


def play_until(last: int) -> None:
    """Sets the frame range, and goes to its start."""
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 1, last
    bpy.context.scene.frame_set(1)


def adopt(parent: Any, item: Any, bone: str = "") -> None:
    """Gives an object a parent, leaving it where it is."""
    place = item.matrix_world.copy()
    item.parent, item.parent_bone, item.parent_type = parent, bone, "BONE" if bone else "OBJECT"
    bpy.context.view_layer.update()
    item.matrix_world = place


def animate(parts: list[str], about: list[float], keys: list[list[float]]) -> None:
    """Moves parts with a keyed parent. A key is a frame, an (x, y, z) offset and XYZ degrees `about` a point."""
    pivot = link("Pivot", None)
    pivot.location = about
    for item in named(*parts):
        adopt(pivot, item)
    for frame, *values in keys:
        pivot.location, pivot.rotation_euler = Vector(about) + Vector(values[:3]), numpy.radians(values[3:])
        pivot.keyframe_insert("location", frame=frame)
        pivot.keyframe_insert("rotation_euler", frame=frame)
    for curve in pivot.animation_data.action.fcurves:
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"


def animate_baked(parts: list[str], about: list[float], keys: list[list[float]]) -> None:
    """The same motion as `animate`, keyed on each object at every frame."""
    frames, *channels = zip(*keys, strict=True)
    for item in named(*parts):
        rest = Matrix.Translation(-Vector(about)) @ item.matrix_world
        item.parent, item.rotation_mode = None, "QUATERNION"
        for frame in range(int(frames[-1]), int(frames[0]) - 1, -1):
            values = [numpy.interp(frame, frames, channel) for channel in channels]
            turn = Euler([math.radians(angle) for angle in values[3:]])
            item.matrix_basis = Matrix.LocRotScale(Vector(about) + Vector(values[:3]), turn, None) @ rest
            item.keyframe_insert("location", frame=frame)
            item.keyframe_insert("rotation_quaternion", frame=frame)


def rig(bones: list[dict], binding: str) -> None:
    """Builds an armature whose first bone is the root, and binds each bone's `parts` by "weights" or "parenting"."""
    armature = link("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = armature
    bpy.ops.object.mode_set(mode="EDIT")
    for spec in bones:
        bone = armature.data.edit_bones.new(spec["name"])
        bone.head, bone.tail = spec["head"], spec["tail"]
        bone.parent = None if spec is bones[0] else armature.data.edit_bones[bones[0]["name"]]
    bpy.ops.object.mode_set(mode="OBJECT")
    for part in dict.fromkeys(part for spec in bones for part in spec["parts"]):
        for item in named(part):
            own = [spec for spec in bones if part in spec["parts"]]
            name = min(own, key=lambda spec: (Vector(spec["tail"]) - item.matrix_world.translation).length)[
                "name"
            ]
            if binding == "parenting":
                adopt(armature, item, name)
            elif binding == "weights":
                item.vertex_groups.new(name=name).add(range(len(item.data.vertices)), 1, "REPLACE")
                item.modifiers.new("Rig", "ARMATURE").object = armature


def rigid_bodies(active: list[str], passive: list[str]) -> None:
    """Makes some parts fall, and others stop them."""
    for kind, parts in (("ACTIVE", active), ("PASSIVE", passive)):
        for item in named(*parts) if parts else ():
            with bpy.context.temp_override(object=item, active_object=item):
                bpy.ops.rigidbody.object_add(type=kind)
            body = item.rigid_body
            body.collision_shape, body.mesh_source = "CONVEX_HULL", "BASE"
            body.use_margin, body.collision_margin = True, 0.0005
            body.friction, body.linear_damping, body.angular_damping = 0.8, 0.2, 0.6
