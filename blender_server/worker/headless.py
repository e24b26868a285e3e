"""Stands in for the operators that need a window, a display or a saved file, or that print the time."""

import contextlib
import io
import math
import os
import re
from collections.abc import Callable
from typing import Any

import bpy

from blender_server.worker import fluids, state

Operator = Callable[[], set[str]]

_NEED_DISPLAY = ("BLENDER_EEVEE", "BLENDER_EEVEE_NEXT", "BLENDER_WORKBENCH")
_SMOOTH = "Smooth by Angle"
_CHANNELS = {"Location": "location", "Rotation": "rotation", "Scaling": "scale"}


def install() -> None:
    """Routes those operators through the functions below, each of which is given the plain call."""
    plain_call = bpy.ops._op_call

    def call(operator: str, arguments: dict[str, Any], *context: Any) -> set[str]:
        if operator not in _STAND_INS:
            return plain_call(operator, arguments, *context)
        return _STAND_INS[operator](lambda: plain_call(operator, arguments, *context), **arguments)

    bpy.ops._op_call = call


def _render(plain: Operator, scene: str = "", **_: Any) -> set[str]:
    """EEVEE and Workbench would abort the process."""
    chosen = bpy.data.scenes.get(scene, bpy.context.scene)
    engine, samples = chosen.render.engine, chosen.cycles.samples
    if engine not in _NEED_DISPLAY:
        return plain()
    print(f"{engine} needs a display, so Cycles renders this, with EEVEE's sample count.")
    chosen.render.engine, chosen.cycles.samples = "CYCLES", chosen.eevee.taa_render_samples
    try:
        return plain()
    finally:
        chosen.render.engine, chosen.cycles.samples = engine, samples


def _render_viewport(
    _plain: Operator, animation: bool = False, write_still: bool = False, **_: Any
) -> set[str]:
    print("There is no viewport, so this is an ordinary render through the scene's camera.")
    return bpy.ops.render.render(animation=animation, write_still=write_still)


def _shade_auto_smooth(
    plain: Operator, use_auto_smooth: bool = True, angle: float = math.radians(30)
) -> set[str]:
    """The operator looks for its node group in the asset browser, which never finishes loading."""
    if not use_auto_smooth:
        return plain()
    if _SMOOTH not in bpy.data.node_groups:
        assets = bpy.utils.system_resource("DATAFILES", path="assets")
        with bpy.data.libraries.load(os.path.join(assets, "geometry_nodes", "smooth_by_angle.blend")) as (
            _,
            wanted,
        ):
            wanted.node_groups = [_SMOOTH]
    tree = bpy.data.node_groups[_SMOOTH]
    for item in bpy.context.selected_editable_objects:
        if item.type == "MESH":
            item.data.shade_smooth()
            modifier = item.modifiers.get(_SMOOTH) or item.modifiers.new(_SMOOTH, "NODES")
            modifier.node_group, modifier.use_pin_to_last = tree, True
            modifier[tree.interface.items_tree["Angle"].identifier] = float(angle)
    return {"FINISHED"}


def _insert_keys(_plain: Operator, type: str = "LocRotScale", **_: Any) -> set[str]:
    """Keying the selection needs an editor. `rigidbody.bake_to_keyframes` does it too."""
    posing = bpy.context.mode == "POSE"
    wanted = [path for name, path in _CHANNELS.items() if name[:3] in type]
    if not wanted:
        raise RuntimeError(f"The keying set {type!r} needs a window. Call keyframe_insert on the property.")
    for owner in bpy.context.selected_pose_bones if posing else bpy.context.selected_objects:
        mode = {"QUATERNION": "quaternion", "AXIS_ANGLE": "axis_angle"}.get(owner.rotation_mode, "euler")
        for path in wanted:
            path = f"rotation_{mode}" if path == "rotation" else path
            owner.keyframe_insert(path, options={"INSERTKEY_VISUAL"} if "Visual" in type else set())
    return {"FINISHED"}


def _bake_fluid(plain: Operator, **_: Any) -> set[str]:
    """An unsaved scene's cache would lie in the temporary folder, which recovery does not keep."""
    for number, domain in enumerate(fluids.domains()):
        if domain.cache_directory.startswith(str(state.folders.tmp)) and not domain.has_cache_baked_any:
            domain.cache_directory = str(state.folders.workspace / "exports" / f"cache_fluid_{number}")
    return plain()


def _warn_only(plain: Operator, export_draco_mesh_compression_enable: bool = False, **_: Any) -> set[str]:
    """These add-ons print clock times and durations, with which no episode would repeat."""
    if export_draco_mesh_compression_enable:
        print("Draco mesh compression is not available, so the file is written without it.")
    printed = io.StringIO()
    try:
        with contextlib.redirect_stdout(printed):
            return plain()
    finally:
        for line in printed.getvalue().splitlines():
            # The first glTF export calls the lack of Draco an error, whether it is wanted or not.
            if re.search("warning|error", line, re.IGNORECASE) and "Draco mesh compression" not in line:
                print(re.sub(r"^[\d:]+ \| ", "", line))


_STAND_INS: dict[str, Callable[..., set[str]]] = {
    "anim.keyframe_insert": _insert_keys,
    "anim.keyframe_insert_by_name": _insert_keys,
    "anim.keyframe_insert_menu": _insert_keys,
    "export_scene.fbx": _warn_only,
    "export_scene.gltf": _warn_only,
    "fluid.bake_all": _bake_fluid,
    "fluid.bake_data": _bake_fluid,
    "import_scene.gltf": _warn_only,
    "object.shade_auto_smooth": _shade_auto_smooth,
    "pose.rigify_generate": _warn_only,
    "render.opengl": _render_viewport,
    "render.render": _render,
}
