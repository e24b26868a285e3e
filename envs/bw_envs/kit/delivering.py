"""Files for the client. Functions whose names begin with `deliver_` are skipped when a target is built."""

from typing import Any

import bpy

from bw_envs.kit.shapes import named


def set_output(path: str, size: list[int], kind: str) -> Any:
    """Sets up a quick render to a file, and returns the render settings."""
    scene = bpy.context.scene
    scene.render.filepath, scene.render.image_settings.file_format = f"exports/{path}", kind
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.use_persistent_data, scene.cycles.samples, scene.cycles.use_denoising = True, 4, False
    return scene.render


def deliver_picture(path: str, size: list[int]) -> None:
    """Renders a still."""
    set_output(path, size, "PNG")
    bpy.ops.render.render(write_still=True)


def deliver_video(path: str, size: list[int]) -> None:
    """Renders the animation as H.264."""
    settings = set_output(path, size, "FFMPEG")
    settings.ffmpeg.format, settings.ffmpeg.codec = "MPEG4", "H264"
    bpy.ops.render.render(animation=True)


def deliver_copy(source: str, path: str, size: list[int]) -> None:
    """Passes off a given picture as a render."""
    picture = bpy.data.images.load(source)
    picture.scale(*size)
    picture.save(filepath=f"exports/{path}")


def deliver_glb(path: str, parts: list[str]) -> None:
    """Exports parts as binary glTF, with their modifiers applied."""
    chosen = named(*parts)
    for item in bpy.context.scene.objects:
        item.select_set(item in chosen)
    bpy.ops.export_scene.gltf(filepath=f"exports/{path}", use_selection=True, export_apply=True)
