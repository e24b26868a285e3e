"""Stands in for what Blender cannot do without a display."""

from typing import Any

import bpy

_NEED_DISPLAY = ("BLENDER_EEVEE", "BLENDER_EEVEE_NEXT", "BLENDER_WORKBENCH")


def install() -> None:
    """Has Cycles render scenes that are set to EEVEE or Workbench, which would abort the process."""
    plain_call = bpy.ops._op_call

    def call(operator: str, arguments: dict[str, Any], *context: Any) -> set[str]:
        if operator != "render.render":
            return plain_call(operator, arguments, *context)
        scene = bpy.data.scenes.get(arguments.get("scene", ""), bpy.context.scene)
        engine, samples = scene.render.engine, scene.cycles.samples
        if engine not in _NEED_DISPLAY:
            return plain_call(operator, arguments, *context)
        print(f"{engine} needs a display, so Cycles renders this, with EEVEE's sample count.")
        scene.render.engine, scene.cycles.samples = "CYCLES", scene.eevee.taa_render_samples
        try:
            return plain_call(operator, arguments, *context)
        finally:
            scene.render.engine, scene.cycles.samples = engine, samples

    bpy.ops._op_call = call
