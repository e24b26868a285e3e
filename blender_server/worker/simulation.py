"""Changing the frame in a scene whose physics has to be played from the start."""

import bpy

_SIMULATING = ("CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "PARTICLE_SYSTEM")

_played_to: int | None = None


def is_simulated(scene: bpy.types.Scene) -> bool:
    """Whether a frame depends on the frames before it."""
    return bool(
        scene.rigidbody_world
        or any(modifier.type in _SIMULATING for item in scene.objects for modifier in item.modifiers)
        or any(node.type == "SIMULATION_OUTPUT" for tree in bpy.data.node_groups for node in tree.nodes)
    )


def go_to(frame: int, afresh: bool = False) -> None:
    """Sets the frame, playing any simulation up to it. Pass `afresh` if a file has just been loaded."""
    global _played_to
    scene = bpy.context.scene
    if is_simulated(scene):
        first = scene.frame_start if afresh or _played_to is None else _played_to
        for between in range(min(first, frame), frame):
            scene.frame_set(between)
        _played_to = max(first, frame)
    elif frame == scene.frame_current:
        return
    bpy.context.view_layer.update()  # Only a graph that has been in use stores what keys and drivers give.
    scene.frame_set(frame)
