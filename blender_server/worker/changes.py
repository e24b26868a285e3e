"""Learns what a step changed, so that only that is read again.

The depsgraph reports most changes to its handlers. The rest never reach it (`foreach_set`, custom properties,
edit mode), so those are noted as they happen and tagged before the scene is evaluated.
"""

import contextlib
import ctypes
import gc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import bpy

_UPDATE_HANDLERS = ("depsgraph_update_post", "frame_change_post")
_RELOAD_HANDLERS = ("load_post", "undo_post", "redo_post")
_PIXEL_WRITERS = frozenset(("bake", "pixels", "reload"))


@dataclass
class Changes:
    """What has changed since the last `collect`. Data is named by its `session_uid`.

    Attributes:
        everything: Nothing read earlier can be trusted.
        moved: Objects whose transform changed.
        reshaped: Objects whose geometry changed.
        touched: Objects of which anything else may have changed. Adding an object touches all the others.
        materials: Materials that changed.
        images: Whether pixels may have changed.
        collections: Whether a collection changed.
        keys: Whether keyframes may have changed, which is reported only if that moves something.
        scene: Whether the scene itself changed, as it does when objects come, go or are hidden.
    """

    everything: bool = False
    moved: set[int] = field(default_factory=set)
    touched: set[int] = field(default_factory=set)
    reshaped: set[int] = field(default_factory=set)
    materials: set[int] = field(default_factory=set)
    images: bool = False
    collections: bool = False
    scene: bool = False
    keys: bool = False
    updates: int = 0


_pending = Changes(everything=True)
_untagged: dict[int, bpy.types.ID] = {}
_watched: dict[int, tuple[bpy.types.ID, list[Any]]] = {}


def install() -> None:
    """Starts to note the writes that Blender does not report."""
    collection = bpy.types.bpy_prop_collection
    # The type is built in and refuses new attributes, so the wrapper goes straight into its dictionary.
    gc.get_referents(collection.__dict__)[0]["foreach_set"] = _noting(collection.foreach_set)
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(collection))
    struct = bpy.types.bpy_struct
    for owner in (bpy.types.ID, bpy.types.NodesModifier, bpy.types.PoseBone, bpy.types.Bone):
        owner.__setitem__ = _noting(struct.__setitem__)
        owner.__delitem__ = _noting(struct.__delitem__)


def watch(data: bpy.types.ID) -> None:
    """Has the arrays among an object's properties and modifier inputs compared after code that indexes.

    A write into such an array cannot be noted: wrapping `__getitem__` would make Blender take data for lists.
    """
    _watched[data.session_uid] = data, _arrays(data)


def suspect(names: set[str]) -> None:
    """Allows for what code that uses these names may have done unseen."""
    _pending.everything |= "handlers" in names  # Ours may have been taken out and put back.
    _pending.keys |= any("keyframe" in name or name in ("fcurves", "nla_tracks", "drivers") for name in names)
    for uid, (data, arrays) in list(_watched.items()) if "__setitem__" in names else ():
        try:
            if _arrays(data) != arrays:
                _note(data)
        except ReferenceError:
            del _watched[uid]
    if not names.isdisjoint(_PIXEL_WRITERS):
        _pending.images = True
        _untagged.update({image.session_uid: image for image in bpy.data.images if image.is_dirty})


def evaluate() -> bpy.types.Depsgraph:
    """Brings the evaluated scene up to date, and returns it."""
    handlers = bpy.app.handlers
    for names, ours in ((_UPDATE_HANDLERS, _on_update), (_RELOAD_HANDLERS, _on_reload)):
        for name in names:
            if ours not in getattr(handlers, name):
                getattr(handlers, name).append(ours)
                _pending.everything = True
    if bpy.context.mode.startswith("EDIT"):
        for edited in bpy.context.objects_in_mode:
            _note(edited.data)
    while _untagged:
        with contextlib.suppress(ReferenceError, RuntimeError):  # It has been removed since.
            data = _untagged.popitem()[1]
            data.update_tag()
            if data.keys() or data.session_uid in _watched:
                watch(data)
            for curve in data.fcurves[:1] if isinstance(data, bpy.types.Action) else ():
                curve.mute = curve.mute  # Only a write to one of its curves has an action played again.
    return bpy.context.evaluated_depsgraph_get()


def collect() -> Changes:
    """Returns the changes up to the last `evaluate`, and starts afresh."""
    global _pending
    found, _pending = _pending, Changes()
    return found


def _note(data: bpy.types.ID | None) -> None:
    if data is not None and not data.is_evaluated:
        _untagged[data.session_uid] = data


def _noting(write: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(self: Any, *arguments: Any) -> Any:
        for data in [self.id_data] if self.id_data else self:  # Such as `bpy.data.objects`.
            _note(data if isinstance(data, bpy.types.ID) else None)
        return write(self, *arguments)

    return wrapper


def _arrays(data: bpy.types.ID) -> list[Any]:
    owners = [data, *(each for each in getattr(data, "modifiers", ()) if each.type == "NODES")]
    return [value.to_list() for owner in owners for value in owner.values() if hasattr(value, "to_list")]


@bpy.app.handlers.persistent
def _on_update(_scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    found = _pending
    if found.everything or depsgraph.mode != "VIEWPORT":
        return
    for update in depsgraph.updates:
        found.updates += 1
        data = update.id
        if isinstance(data, bpy.types.Object):
            uid = data.original.session_uid
            if moved := update.is_updated_transform:
                found.moved.add(uid)
            if update.is_updated_geometry:
                found.reshaped.add(uid)
            if update.is_updated_shading or not moved:
                found.touched.add(uid)
        elif isinstance(data, bpy.types.Material):
            found.materials.add(data.original.session_uid)
        elif isinstance(data, bpy.types.Collection):
            found.collections = True
        elif isinstance(data, bpy.types.Image):
            found.images = True
        elif isinstance(data, bpy.types.Scene):
            found.scene = True
    # Code that runs operators in a loop reports every object each time. By now reading all is cheaper.
    found.everything = found.updates > 2000 and found.updates > 30 * len(found.touched) > 3000


@bpy.app.handlers.persistent
def _on_reload(*_: object) -> None:
    _pending.everything = True
    _untagged.clear()
    _watched.clear()
