"""Keeps the frame and the scene JSON up to date, reading again only what has changed."""

import json
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from blender_server.geometry.model import Part, enclose
from blender_server.geometry.raster import Drawable, rasterize
from blender_server.geometry.view import DIRECTIONS, View, fit, subject_box
from blender_server.lazy import lazy
from blender_server.worker import changes, describe, reading
from blender_server.worker.materials import Materials

_MAX_MATERIALS = 40
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


@dataclass
class _Seen:
    """An object that the viewport shows."""

    body: reading.Body
    instancing: bool
    renders: bool

    @lazy
    def drawable(self) -> Drawable:
        return Drawable(self.body.parts if self.renders else ())

    @lazy
    def box(self) -> bytes:
        parts = self.drawable.parts
        return enclose([part.bounds() for part in parts]).tobytes() if parts else b""


class Observer:
    """The evaluated scene, as far as the viewport and a render both show it."""

    def __init__(self) -> None:
        self._forget(None)

    def _forget(self, source: object) -> None:
        self._source = source
        self._materials = Materials()
        self._roster: tuple[Any, ...] = ()
        self._objects: dict[int, bpy.types.Object] = {}  # All of the scene's, cameras and lights first.
        self._names: set[tuple[int, str]] = set()
        self._unrendered: set[int] = set()
        self._seen: dict[int, _Seen] = {}
        self._texts: dict[int, str] = {}
        self._palette: str | None = None

    def refresh(self) -> None:
        """Evaluates the scene and takes in what has changed."""
        self._depsgraph = depsgraph = changes.evaluate()
        changed = changes.collect()
        layer = bpy.context.view_layer
        source = bpy.context.scene.session_uid, depsgraph.as_pointer(), layer.material_override
        if changed.everything or source != self._source:
            self._forget(source)
        stale = self._take_roster() | changed.objects
        if changed.images:
            self._materials = Materials()
        self._materials.forget(changed.materials)
        reshaded = changed.shaded
        if changed.materials or changed.images:
            self._palette = None
            reshaded |= {
                uid
                for uid, seen in self._seen.items()
                if seen.body.materials
                and (changed.images or not changed.materials.isdisjoint(seen.body.materials))
            }
        unrendered = _unrendered(layer.layer_collection)
        reshaded |= unrendered ^ self._unrendered
        self._unrendered = unrendered
        stale |= reshaded
        if stale or changed.collections:
            stale |= {
                uid
                for uid, seen in self._seen.items()
                if seen.instancing and (changed.collections or not stale.isdisjoint(seen.body.sources))
            }
            self._read(stale, changed.reshaped, reshaded)

    def parts(self, item: bpy.types.Object) -> list[Part]:
        """What an object draws in the viewport."""
        seen = self._seen.get(item.session_uid)
        return seen.body.parts if seen else []

    def describe(self, item: bpy.types.Object, how: Any = describe.summary) -> dict[str, Any]:
        """An object as `describe.summary` or `describe.details` gives it, with where it is hidden."""
        seen = self._seen.get(item.session_uid)
        evaluated = item.evaluated_get(self._depsgraph)
        entry = how(item, evaluated if seen else None, self.parts(item))
        unrendered = item.hide_render or item.session_uid in self._unrendered
        if seen and seen.body.parts:
            unrendered = not seen.renders
        if hidden := [where for where, is_so in (("viewport", not seen), ("render", unrendered)) if is_so]:
            entry["hidden"] = hidden
        return entry

    def scene_json(self, limit: int, offset: int = 0) -> str:
        """The scene as JSON text of at most `limit` characters, from the object at `offset` on."""
        if self._palette is None:
            used = {s.name: s for seen in self._seen.values() for p in seen.body.parts for s in p.surfaces}
            names = sorted(filter(None, used))
            shown = {name: describe.surface_summary(used[name]) for name in names[:_MAX_MATERIALS]}
            self._palette = f'"materials":{to_json(shown)},"materials_omitted":{len(names) - len(shown)}'
        rest = to_json(describe.timeline(bpy.context.scene) | {"mode": bpy.context.mode})[1:]
        room = limit - len(self._palette) - len(rest) - 200
        texts = []
        for uid in list(self._objects)[offset:] if offset else self._objects:
            text = self._texts.get(uid)
            if text is None:
                text = to_json(self.describe(self._objects[uid]))
                if uid in self._seen:  # The depsgraph reports nothing about the others.
                    self._texts[uid] = text
            room -= len(text) + 1
            if room < 0:
                break
            texts.append(text)
        omitted, end = len(self._objects) - len(texts), offset + len(texts)
        more = f'"next":"get_scene_info with offset={end}",' if end < len(self._objects) else ""
        return f'{{"objects":[{",".join(texts)}],"omitted":{omitted},{more}{self._palette},{rest}'

    def view(self, name: str = "camera") -> View:
        """The scene camera's view, or one of `DIRECTIONS` fitted to the scene."""
        camera = bpy.context.scene.camera
        if name == "camera" and camera:
            return reading.view_of(camera.evaluated_get(self._depsgraph))
        boxes = np.frombuffer(b"".join([seen.box for seen in self._seen.values()])).reshape(-1, 2, 3)
        return fit(subject_box(boxes), *DIRECTIONS["three_quarter" if name == "camera" else name])

    def picture(self, view: View, width: int, height: int | None = None) -> np.ndarray:
        """Draws the scene."""
        return rasterize([seen.drawable for seen in self._seen.values()], view, width, height).shade()

    def _take_roster(self) -> set[int]:
        """Follows additions, deletions, hiding and renaming, and returns the objects that have appeared."""
        objects = bpy.context.scene.objects
        names = objects.keys()
        uids = np.empty(len(names), np.int32)
        objects.foreach_get("session_uid", uids)
        roster = names, uids.tobytes(), self._depsgraph.objects.keys(), bpy.data.materials.keys()
        if roster == self._roster:
            return set()
        named = set(zip(uids.tolist(), names, strict=True))
        # Entries name their parents and materials, so a renaming or a deletion reaches further.
        if not self._names <= named or not set(self._roster[3] if self._roster else ()) <= set(roster[3]):
            self._texts.clear()
        self._roster, self._names, self._palette = roster, named, None
        listed = zip(uids.tolist(), objects, strict=True)
        self._objects = dict(sorted(listed, key=lambda pair: pair[1].type not in ("CAMERA", "LIGHT")))
        shown = [evaluated.original.session_uid for evaluated in self._depsgraph.objects]
        earlier = self._seen
        blank = _Seen(reading.Body(), instancing=True, renders=False)
        self._seen = {uid: earlier.get(uid, blank) for uid in shown if uid in self._objects}
        for uid in earlier.keys() - self._seen.keys():
            self._texts.pop(uid, None)
        return self._seen.keys() ^ earlier.keys()

    def _read(self, stale: set[int], reshaped: set[int], reshaded: set[int]) -> None:
        reader = reading.Reader(self._depsgraph, self._materials)
        walked = set()
        for uid in stale & self._seen.keys():
            self._texts.pop(uid, None)
            item, old = self._objects[uid], self._seen[uid]
            evaluated = item.evaluated_get(self._depsgraph)
            kept = (
                old.body.parts[0] if old.body.parts and not old.instancing and uid not in reshaped else None
            )
            renders = uid not in self._unrendered and reading.shows_to_camera(evaluated)
            if reading.may_instance(evaluated):
                walked.add(uid)
                changes.watch(item)
                body = reading.Body()
            elif kept and uid not in reshaded:
                body = replace(old.body, parts=[replace(kept, matrices=reading.matrix_of(evaluated))])
            else:
                body = reader.plain(evaluated, kept.mesh if kept else None)
            self._seen[uid] = _Seen(body, uid in walked, renders)
            if uid in walked or _surfaces(body) != _surfaces(old.body):
                self._palette = None
        if walked:
            for uid, body in reader.walk(walked).items():
                self._seen[uid].body = body


def _surfaces(body: reading.Body) -> list[Any]:
    return [part.surfaces for part in body.parts]


def _unrendered(root: bpy.types.LayerCollection) -> set[int]:
    """The objects that only collections hold which a render does not show."""
    shown: list[bpy.types.Collection] = []
    hidden: list[bpy.types.Collection] = []
    pending = [(root, False)]
    while pending:
        layer, off = pending.pop()
        off = off or layer.collection.hide_render or layer.holdout or layer.indirect_only
        (hidden if off or layer.exclude else shown).append(layer.collection)
        pending += [(child, off) for child in layer.children]
    uids = {item.session_uid for collection in hidden for item in collection.objects}
    return uids and uids - {item.session_uid for collection in shown for item in collection.objects}
