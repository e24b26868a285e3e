"""What a judge asks about a submitted file, beyond its geometry."""

import hashlib
import os
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

import bpy

from blender_server.worker import describe, offstage, state
from blender_server.worker.execute import execute


def open_submission(path: str, only_to_render: bool) -> None:
    """Opens a file to be judged. In memory, images with broken paths are found among the files beside it."""
    with offstage.loading(only_to_render):
        state.open_submission(path)
    if bpy.context.mode.startswith("EDIT") and bpy.ops.object.mode_set.poll():  # It hides a mesh's UVs.
        bpy.ops.object.mode_set(mode="OBJECT")
    if broken := _missing_images():
        files = [Path(folder, name) for folder, _, names in os.walk(Path(path).parent) for name in names]
        for image in broken:
            wanted = image.filepath.replace("\\", "/").split("/")[::-1]
            shared = [sum(takewhile(bool, map(eq, wanted, file.parts[::-1]))) for file in files]
            if max(shared) and shared.count(max(shared)) == 1:
                image.filepath = str(files[shared.index(max(shared))])


def project() -> dict[str, Any]:
    """The file's settings and data that a survey leaves out, and the hashes of the images that it uses."""
    scene, data = bpy.context.scene, bpy.data
    world = scene.rigidbody_world
    users = data.user_map(subset=data.images)
    # An image that only a camera shows behind the viewport, or only the compositor reads, is no texture.
    textures = [
        image
        for image in data.images
        if any(
            not isinstance(user, bpy.types.Camera | bpy.types.Scene | bpy.types.Screen)
            for user in users[image]
        )
    ]
    return {
        "saved_with": ".".join(map(str, data.version[:2])),
        "units": [scene.unit_settings.system, scene.unit_settings.length_unit],
        "output_format": scene.render.image_settings.file_format,
        "denoising": scene.cycles.use_denoising,
        "transparent_film": scene.render.film_transparent,
        "motion_blur": scene.render.use_motion_blur,
        "compositor": scene.use_nodes and scene.render.use_compositing,
        "rigid_body_world": world
        and {
            "substeps": world.substeps_per_frame,
            "iterations": world.solver_iterations,
            "time_scale": describe.number(world.time_scale),
            "baked": world.point_cache.is_baked,
        },
        "scenes": [each.name for each in offstage.scenes()],
        "collections": data.collections.keys(),
        "node_groups": data.node_groups.keys(),
        "actions": data.actions.keys(),
        "text_blocks": data.texts.keys(),
        "missing_images": [image.name for image in _missing_images()],
        "texture_hashes": [found for image in textures if (found := _hash(image))],
    }


def probe(code: str) -> list[str | None]:
    """Runs an inspector's code, and returns what it printed and any error."""
    run = execute(code)
    return [run.output, run.error]


def _missing_images() -> list[bpy.types.Image]:
    return [
        image
        for image in bpy.data.images
        if image.source in ("FILE", "MOVIE", "SEQUENCE") and not image.packed_file and not _file_of(image)
    ]


def _file_of(image: bpy.types.Image) -> str | None:
    """A path may exist and yet be out of a confined worker's reach."""
    path = bpy.path.abspath(image.filepath, library=image.library)
    try:
        if os.path.isfile(path):
            with open(path, "rb"):
                return path
    except OSError:
        pass
    return None


def _hash(image: bpy.types.Image) -> str | None:
    if image.packed_file:
        return hashlib.sha256(image.packed_file.data).hexdigest()
    path = _file_of(image)
    return path and hashlib.sha256(Path(path).read_bytes()).hexdigest()
