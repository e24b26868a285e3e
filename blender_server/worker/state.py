"""Saving and loading: the empty scene, whole states for recovery, and the delivered file."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import bpy
import numpy as np

from blender_server.worker import fluids, offstage, simulation
from blender_server.worker.sockets import pixels_of
from blender_server.workspace import remove

folders = SimpleNamespace(workspace=Path.cwd(), tmp=Path.cwd())
"""This worker's own folders."""

_INTERFACE = ("screens", "window_managers", "workspaces")
_KINDS = [
    field.identifier
    for field in bpy.data.bl_rna.properties
    if field.type == "COLLECTION" and field.identifier not in _INTERFACE
]
_WITH_FILES = ("cache_files", "fonts", "images", "movieclips", "sounds", "volumes")
_PLAIN_DRIVER_NAMES = set(bpy.app.driver_namespace)
_PLAIN_ADDONS = bpy.context.preferences.addons.keys()


def start_empty() -> None:
    """Replaces the scene with an empty one that has Blender's grey world, and renders with Cycles."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    scene.world = bpy.data.worlds.new("World")
    scene.world.use_nodes = True
    scene.render.engine = "CYCLES"
    scene.cycles.samples = 64
    scene.render.filepath = "exports/"
    bpy.context.preferences.filepaths.save_version = 0


def settle_in(workspace: Path, tmp: Path) -> None:
    """Points a new, confined worker at its own folders."""
    folders.workspace, folders.tmp = workspace, tmp
    bpy.context.preferences.filepaths.temporary_directory = str(tmp)


def picture_size(longer: int, as_rendered: bool) -> tuple[int, int]:
    """A width and a height: the render's aspect if it is asked for and there is a camera, else square."""
    render = bpy.context.scene.render
    if not as_rendered or not bpy.context.scene.camera:
        return longer, longer
    scale = longer / max(render.resolution_x, render.resolution_y)
    return max(4, round(render.resolution_x * scale)), max(4, round(render.resolution_y * scale))


def open_start(path: str) -> None:
    """Loads a task's start file as an unsaved scene, so that `//` means the workspace."""
    _load_unsaved(Path(path).resolve())
    _rewrite_paths("//", f"//{os.path.dirname(path)}/")


def open_submission(path: str) -> None:
    """Opens a file to be judged, without running its scripts."""
    bpy.ops.wm.open_mainfile(filepath=path, load_ui=False, use_scripts=False)


def save() -> bool:
    """Writes all Blender data to `tmp/state`, and returns whether that is all the state there is."""
    folder = folders.tmp / "state"
    remove(folder)
    folder.mkdir()
    unused = [(kind, data) for kind in _KINDS for data in _unused(getattr(bpy.data, kind))]
    painted = [image for image in bpy.data.images if image.is_dirty and image.type in ("IMAGE", "UV_TEST")]
    for index, image in enumerate(painted):
        np.save(folder / f"{index}.npy", pixels_of(image))
    notes = {
        "filepath": bpy.data.filepath and os.path.relpath(bpy.data.filepath, folders.workspace),
        "workspace": str(folders.workspace),
        "unused": [(kind, data.name) for kind, data in unused],
        "painted": [image.name for image in painted],
        "addons": [name for name in bpy.context.preferences.addons.keys() if name not in _PLAIN_ADDONS],  # noqa: SIM118
    }
    (folder / "notes.json").write_text(json.dumps(notes))
    if any(
        not getattr(data, "packed_file", None) or data in painted
        for data in (*bpy.data.images, *bpy.data.fonts)
        if data.users
    ):
        (folder / "needs-packing").touch()
    try:
        for _, data in unused:  # A file keeps only what has a user.
            data.use_fake_user = True
        _write(folder / "scene.blend", relative_remap=False)
    finally:
        for _, data in unused:
            data.use_fake_user = False
    in_python = set(bpy.app.driver_namespace) - _PLAIN_DRIVER_NAMES or any(_foreign_handlers())
    return not in_python and not simulation.is_simulated(bpy.context.scene)


def restore(state: str) -> None:
    """Goes on from a state that `save` wrote, and that now lies in this worker's `tmp`."""
    folder = Path(state)
    notes = json.loads((folder / "notes.json").read_text())
    for name in notes["addons"]:
        bpy.ops.preferences.addon_enable(module=name)
    if notes["filepath"]:
        # Blender takes `bpy.data.filepath` from the file that it opens, so the state stands in for it.
        path, aside = folders.workspace / notes["filepath"], folder / "aside"
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            path.rename(aside)
        (folder / "scene.blend").rename(path)
        open_submission(str(path))
        path.unlink()
        with contextlib.suppress(FileNotFoundError):
            aside.rename(path)
    else:
        _load_unsaved(folder / "scene.blend")
    _rewrite_paths(notes["workspace"] + "/", f"{folders.workspace}/")  # A snapshot comes from another one.
    _restore_extras(folder, notes)
    shutil.rmtree(folder)


def view(state: str, only_to_render: bool) -> None:
    """Loads another worker's state, to look at. That worker's workspace must be readable."""
    folder = Path(state)
    notes = json.loads((folder / "notes.json").read_text())
    os.chdir(notes["workspace"])
    with offstage.loading(only_to_render):
        _load_unsaved(folder / "scene.blend")
    _rewrite_paths("//", os.path.join(notes["workspace"], os.path.dirname(notes["filepath"]), ""))
    _restore_extras(folder, notes)


def deliver() -> None:
    """Saves the scene as `exports/final.blend`, with its images and fonts packed and fluid caches beside it."""
    exports = folders.workspace / "exports"
    if exports.is_symlink() or not exports.is_dir():
        remove(exports)
        exports.mkdir()
    for name in ("final.blend", "final.blend@"):  # Blender writes the second, then renames it.
        remove(exports / name)
    for image in bpy.data.images:
        if image.is_dirty or (image.source == "FILE" and not image.packed_file):
            with contextlib.suppress(RuntimeError):  # Its file is missing.
                image.pack()
    with contextlib.suppress(RuntimeError):
        bpy.ops.file.pack_all()
    for number, domain in enumerate(fluids.domains()):
        if (cache := Path(bpy.path.abspath(domain.cache_directory)).absolute()).is_dir():
            if not cache.is_relative_to(exports):
                cache = shutil.copytree(cache, exports / f"cache_fluid_{number}", dirs_exist_ok=True)
            # Saving makes a relative path relative to the new file, unless the scene never had one.
            domain.cache_directory = bpy.path.relpath(
                str(cache), start=None if bpy.data.filepath else str(exports)
            )
    _write(exports / "final.blend", relative_remap=True)


def _restore_extras(folder: Path, notes: dict[str, Any]) -> None:
    for kind, name in notes["unused"]:
        if data := getattr(bpy.data, kind).get(name):
            data.use_fake_user = False
    for index, name in enumerate(notes["painted"]):
        pixels, image = np.load(folder / f"{index}.npy"), bpy.data.images[name]
        if image.size[:] != pixels.shape[1::-1]:
            image.scale(*pixels.shape[1::-1])
        image.pixels.foreach_set(pixels.ravel())
    simulation.go_to(bpy.context.scene.frame_current, afresh=True)


def _load_unsaved(path: Path) -> None:
    bpy.ops.wm.read_homefile(filepath=str(path), load_ui=False)


def _rewrite_paths(old: str, new: str) -> None:
    """Gives the paths that begin in one way another beginning, after the scene has moved."""
    owners = [data for kind in _WITH_FILES for data in getattr(bpy.data, kind)]
    owners += [scene.render for scene in bpy.data.scenes] if old != "//" else []
    for data in owners if old != new else ():
        if data.filepath.startswith(old) and not getattr(data, "packed_file", None):
            data.filepath = new + data.filepath.removeprefix(old)
    for domain in fluids.domains() if old != new else ():
        if domain.cache_directory.startswith(old):
            domain.cache_directory = new + domain.cache_directory.removeprefix(old)


def _write(path: Path, relative_remap: bool) -> None:
    """Saves a copy, unnoticed by the policy's handlers."""
    hooks = [getattr(bpy.app.handlers, name) for name in ("save_pre", "save_post")]
    held = [list(hook) for hook in hooks]
    try:
        for hook in hooks:
            hook.clear()
        options = {"filepath": str(path), "copy": True, "compress": False, "relative_remap": relative_remap}
        try:
            bpy.ops.wm.save_as_mainfile(**options)
        except RuntimeError:  # Blender reports a name that an importer left invalid, and mends it.
            bpy.ops.wm.save_as_mainfile(**options)
    finally:
        for hook, handlers in zip(hooks, held, strict=True):
            hook[:] = handlers


def _unused(collection: bpy.types.bpy_prop_collection) -> list[bpy.types.ID]:
    users = np.empty(len(collection), np.uint32)
    collection.foreach_get("users", users)
    return [] if users.all() else [data for data in collection if not data.users]


def _foreign_handlers() -> Iterator[bool]:
    for hook in bpy.app.handlers:
        if isinstance(hook, list):
            yield from (getattr(handler, "__module__", "__main__") == "__main__" for handler in hook)
