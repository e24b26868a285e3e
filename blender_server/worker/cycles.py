"""Path-traced pictures. These change render settings, so they run in throwaway workers only."""

from typing import Any

import bpy
from mathutils import Matrix

from blender_server.geometry.view import View
from blender_server.worker import offstage, simulation, state
from blender_server.worker.observer import Observer

_CAMERA = "bw-gym camera"
_observer = Observer()
_ours: set[int] = set()
_failed_devices: set[str] = set()
_as_saved: dict[int, tuple[Any, ...]] = {}


def render(
    view: dict[str, Any] | str,
    size: int,
    samples: int,
    *,
    frame: int | None = None,
    square: bool = True,
    denoise: str = "fast",
    device: str = "cpu",
) -> dict[str, Any]:
    """Renders one picture, leaving geometry, materials, lights and colour management as they are.

    Args:
        view: A `View` in its wire form; "camera"; or one of `DIRECTIONS`, fitted to the scene.
        size: The longer side, in pixels.
        samples: Samples per pixel.
        frame: The frame; by default the current one.
        square: If false, the scene camera's picture has the aspect that the scene asks for.
        denoise: "fast" for the quickest denoiser, "scene" to do as the file says, or "none".
        device: "cpu", or "auto" for OptiX, then CUDA, then the CPU.

    Returns:
        The picture as `png` bytes, and the `device` that rendered it.
    """
    scene = bpy.context.scene
    simulation.go_to(scene.frame_current if frame is None else frame)
    settings = scene.render
    kept = scene.camera, settings.resolution_x, settings.resolution_y
    bound = [(marker, marker.camera) for marker in scene.timeline_markers if marker.camera]
    try:
        settings.resolution_x, settings.resolution_y = state.picture_size(
            size, view == "camera" and not square
        )
        if isinstance(view, dict):
            look_through(View.from_wire(view))
        elif view != "camera" or not scene.camera:
            _observer.refresh()
            look_through(_observer.view(view))
        for marker, _ in bound:  # They would switch the camera back.
            marker.camera = None
        _use_cycles(scene, samples)
        _set_denoiser(scene, denoise)
        used = _render_on_best_device(scene, device)
        path = state.folders.tmp / "render.png"
        bpy.data.images["Render Result"].save_render(str(path))
        return {"png": path.read_bytes(), "device": used}
    finally:
        scene.camera, settings.resolution_x, settings.resolution_y = kept
        for marker, camera in bound:
            marker.camera = camera


def look_through(view: View) -> None:
    """Makes a camera of our own the scene's camera."""
    scene = bpy.context.scene
    camera = next(filter(is_ours, scene.collection.objects), None)
    if camera is None:
        camera = bpy.data.objects.new(_CAMERA, bpy.data.cameras.new(_CAMERA))
        scene.collection.objects.link(camera)
        _ours.add(camera.session_uid)
    camera.matrix_world = Matrix(view.matrix.tolist())
    lens = camera.data
    lens.type = "ORTHO" if view.orthographic else "PERSP"
    lens.ortho_scale, lens.lens = 2 * view.half_width, lens.sensor_width / 2 / view.half_width
    (lens.shift_x, lens.shift_y), lens.clip_start, lens.clip_end = view.shift, view.near, view.far
    scene.camera = camera


def is_ours(item: bpy.types.Object) -> bool:
    """Whether it is the camera that `look_through` made. A file may hold another of that name."""
    return item.original.session_uid in _ours


def rendered_layer(scene: bpy.types.Scene) -> bpy.types.ViewLayer:
    """The view layer that a render shows."""
    return next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])


def render_plainly(scene: bpy.types.Scene) -> None:
    """Renders the whole picture of one layer, with nothing laid over it."""
    settings = scene.render
    settings.use_compositing = settings.use_sequencer = settings.use_border = False
    settings.use_multiview = settings.use_stamp = settings.use_freestyle = False
    settings.resolution_percentage = 100
    settings.pixel_aspect_x = settings.pixel_aspect_y = 1
    offstage.render(rendered_layer(scene).name)


def _use_cycles(scene: bpy.types.Scene, samples: int) -> None:
    settings, cycles = scene.render, scene.cycles
    if cycles.samples != samples:
        settings.use_persistent_data = False  # The kept session would go on with the old count.
    settings.engine = "CYCLES"
    settings.use_persistent_data = True
    settings.threads_mode = "AUTO"
    settings.film_transparent = False
    settings.image_settings.file_format = "PNG"
    settings.image_settings.color_mode, settings.image_settings.color_depth = "RGB", "8"
    settings.image_settings.compression = 15
    cycles.samples, cycles.time_limit, cycles.use_layer_samples = samples, 0, "IGNORE"


def _set_denoiser(scene: bpy.types.Scene, denoise: str) -> None:
    cycles, layer = scene.cycles, rendered_layer(scene).cycles
    saved = _as_saved.setdefault(
        scene.session_uid,
        (cycles.use_denoising, layer.use_denoising, cycles.denoising_prefilter, cycles.denoising_quality),
    )
    cycles.denoiser = "OPENIMAGEDENOISE"  # The only one that every device has.
    cycles.use_denoising, layer.use_denoising, cycles.denoising_prefilter, cycles.denoising_quality = (
        saved if denoise == "scene" else (denoise == "fast", True, "NONE", "FAST")
    )


def _render_on_best_device(scene: bpy.types.Scene, device: str) -> str:
    preferences = bpy.context.preferences.addons["cycles"].preferences
    for kind in ("OPTIX", "CUDA") if device == "auto" else ():
        if kind in _failed_devices:
            continue
        try:
            if any(found.type == kind for found in preferences.get_devices_for_type(kind)):
                preferences.compute_device_type = kind
                for found in preferences.devices:
                    found.use = found.type == kind
                scene.cycles.device = "GPU"
                render_plainly(scene)
                return kind
        except RuntimeError:  # No kernel for this card, or too little memory on it.
            scene.render.use_persistent_data = False  # Drops the session that failed.
        _failed_devices.add(kind)
    scene.cycles.device = "CPU"
    render_plainly(scene)
    return "CPU"
