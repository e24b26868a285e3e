"""Everything that a render would show, for the judge. It changes settings: use it in a throwaway worker.

The viewport's depsgraph differs from a render's (subdivision levels, `hide_render`, the Is Viewport node).
Only a render engine is handed the latter, so the survey is one that reads instead of drawing.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from mathutils import Euler

from blender_server import protocol
from blender_server.geometry.model import Mesh, Surface
from blender_server.geometry.view import View
from blender_server.worker import cycles, describe, reading, simulation
from blender_server.worker.edits import find_object
from blender_server.worker.materials import Materials

_found: list[Any] = []
_materials = Materials()
_saved_frames: dict[int, int] = {}


class _Surveyor(bpy.types.RenderEngine):
    bl_idname = "BW_GYM_SURVEY"
    bl_label = "Survey"
    bl_use_shading_nodes_custom = False

    def render(self, depsgraph: bpy.types.Depsgraph) -> None:
        try:
            _found.append(_read(depsgraph))
        except Exception as error:  # Blender would print it and carry on.
            _found.append(error)


def survey(frame: int | None = None, bend: Sequence[str] = (), mute: Sequence[str] = ()) -> dict[str, Any]:
    """Returns the scene's settings, objects and render-visible geometry.

    Args:
        frame: The frame; by default the one at which the scene was first surveyed.
        bend: An armature's name, to free it of keys and IK for this survey, and those of bones to turn.
        mute: Types of modifier to switch off for this survey.
    """
    if not _Surveyor.is_registered:
        bpy.utils.register_class(_Surveyor)
    scene = bpy.context.scene
    _saved_frames.setdefault(scene.session_uid, scene.frame_current)
    simulation.go_to(_saved_frames[scene.session_uid] if frame is None else frame)
    settings = scene.render
    facts = describe.timeline(scene) | {
        "engine": settings.engine,
        "resolution": [
            n * settings.resolution_percentage // 100 for n in (settings.resolution_x, settings.resolution_y)
        ],
        "samples": scene.cycles.samples if settings.engine == "CYCLES" else scene.eevee.taa_render_samples,
        "exposure": scene.view_settings.exposure,
        "view_transform": scene.view_settings.view_transform,
        "unit_scale": scene.unit_settings.scale_length,
        "simulated": simulation.is_simulated(scene),
    }
    with ExitStack() as undo:

        def change(owner: Any, **values: Any) -> None:
            for name, value in values.items():
                old = getattr(owner, name)
                undo.callback(setattr, owner, name, old.copy() if name == "matrix_basis" else old)
                setattr(owner, name, value)

        if not scene.camera:
            change(scene, camera=None)
            cycles.look_through(View(np.eye(4)))
        change(
            settings, engine=_Surveyor.bl_idname, resolution_x=4, resolution_y=4, resolution_percentage=100
        )
        change(settings, use_persistent_data=False, use_compositing=False, use_sequencer=False)
        change(settings.image_settings, file_format="PNG")  # A video format would refuse so small a picture.
        for item in scene.objects if mute else ():
            for modifier in item.modifiers:
                if modifier.type in mute:
                    change(modifier, show_render=False)
        if bend:
            rig = find_object(bend[0])
            if rig.animation_data:  # Its keys would put the bone back.
                change(rig.animation_data, action=None, use_nla=False)
            change(rig.data, pose_position="POSE")
            for constraint in (
                each for bone in rig.pose.bones for each in bone.constraints if each.type == "IK"
            ):
                change(constraint, enabled=False)
            for bone in (rig.pose.bones[name] for name in bend[1:]):
                for constraint in bone.constraints:
                    change(constraint, enabled=False)
                change(bone, matrix_basis=bone.matrix_basis @ Euler((0.5, 0, 0.3)).to_matrix().to_4x4())
        cycles.render_plainly(scene)
    found = _found.pop()
    if isinstance(found, Exception):
        raise found
    return found | {"settings": facts}


def _read(depsgraph: bpy.types.Depsgraph) -> dict[str, Any]:
    scene, layer = depsgraph.scene, depsgraph.view_layer
    _materials.forget({material.session_uid for material in bpy.data.materials})  # They may be animated.
    bodies = reading.Reader(depsgraph, _materials).walk()
    rendered = {item.original.session_uid: item for item in depsgraph.objects}
    meshes: dict[Mesh, int] = {}
    palettes: dict[tuple[Surface, ...], int] = {}
    objects = []
    for item in scene.objects:
        if cycles.is_ours(item):
            continue
        evaluated = rendered.get(item.session_uid)
        if evaluated is None and item.session_uid in bodies:  # An instancer that does not show itself.
            evaluated = item.evaluated_get(depsgraph)
        shown = evaluated and layer.use_solid and reading.shows_to_camera(evaluated)
        shown = shown and not (item.holdout_get(view_layer=layer) or item.indirect_only_get(view_layer=layer))
        parts = bodies.get(item.session_uid, reading.Body()).parts if shown else []
        facts = describe.details(item, evaluated, parts)
        objects.append(
            {
                **{name: facts.get(name) for name in ("name", "type", "parent")},
                "facts": protocol.pack(facts),  # Judges read those of few objects, and so unpack few.
                "rendered": evaluated is not None,
                "matrix": np.array(describe.world_matrix(item, evaluated), np.float32),
                "parts": [
                    (_index(meshes, part.mesh), _index(palettes, part.surfaces), part.matrices, part.source)
                    for part in parts
                ],
            }
        )
    camera = scene.camera
    return {
        "objects": objects,
        "meshes": [(mesh.vertices, mesh.triangles, mesh.slots) for mesh in meshes],
        "palettes": list(palettes),
        "camera": None
        if cycles.is_ours(camera)
        else reading.view_of(camera.evaluated_get(depsgraph)).to_wire(),
        "world": _materials.world_light(depsgraph.scene_eval.world),
    }


def _index(table: dict[Any, int], value: Any) -> int:
    return table.setdefault(value, len(table))
