"""Keeps the frame and the scene JSON up to date, reading and drawing again only what has changed."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from blender_server.geometry.model import Part, enclose
from blender_server.geometry.raster import Drawable, rasterize, redraw
from blender_server.geometry.view import DIRECTIONS, View, fit, subject_box
from blender_server.lazy import lazy
from blender_server.worker import changes, describe, reading
from blender_server.worker.materials import Materials

_MAX_MATERIALS = 40
_CHEAP_WALK = 2000
to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False).encode


@dataclass
class _Seen:
    """An object that the viewport shows.

    Attributes:
        settings: For one that instances: what `_settings` gave for its sources when it was read.
    """

    body: reading.Body
    instancing: bool
    renders: bool
    settings: Any = None

    @lazy
    def drawable(self) -> Drawable:
        return Drawable(self.body.parts if self.renders else ())

    @lazy
    def box(self) -> bytes:
        parts = self.drawable.parts
        return enclose([part.bounds() for part in parts]).tobytes() if parts else b""


_UNREAD = _Seen(reading.Body(), instancing=False, renders=False)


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
        self._instancers: set[int] = set()
        self._texts: dict[int, str] = {}
        self._palette: str | None = None
        self._frame: tuple[View, np.ndarray] | None = None
        self._undrawn: list[_Seen] = []  # What has come and gone since `_frame` was drawn.

    def refresh(self) -> None:
        """Evaluates the scene and takes in what has changed."""
        self._depsgraph = depsgraph = changes.evaluate()
        changed = changes.collect()
        layer = bpy.context.view_layer
        source = bpy.context.scene.session_uid, depsgraph.as_pointer(), layer.material_override
        if changed.everything or source != self._source:
            self._forget(source)
            changed.scene = True
        # Blender reports nothing about what goes on in an excluded collection, but the count shows it.
        if changed.scene or changed.touched or self._roster[:1] != (len(bpy.context.scene.objects),):
            changed.reshaped |= self._take_roster()
        if changed.keys:
            self._texts = {uid: text for uid, text in self._texts.items() if '"animation":' not in text}
        if changed.images:
            self._materials = Materials()
            changed.touched |= self._seen.keys()
        self._materials.forget(changed.materials)
        if changed.materials:  # Geometry nodes set materials that the depsgraph does not tie to the object.
            changed.touched |= self._instancers
        if changed.scene or changed.collections:
            unrendered = _unrendered(layer.layer_collection)
            changed.touched |= unrendered ^ self._unrendered
            self._unrendered = unrendered
        if changed.moved or changed.reshaped or changed.touched or changed.collections:
            self._read(changed)

    def parts(self, item: bpy.types.Object) -> list[Part]:
        """What an object draws in the viewport."""
        seen = self._seen.get(item.session_uid)
        return seen.body.parts if seen else []

    def describe(self, item: bpy.types.Object, how: Any = describe.summary) -> dict[str, Any]:
        """An object as `describe.summary` or `describe.details` gives it, with where it is hidden."""
        seen = self._seen.get(item.session_uid)
        parts = seen.body.parts if seen else []
        entry = how(item, item.evaluated_get(self._depsgraph) if seen else None, parts)
        unrendered = (
            not seen.renders if seen and parts else item.hide_render or item.session_uid in self._unrendered
        )
        if unrendered or not seen:
            entry["hidden"] = ["viewport"] * (not seen) + ["render"] * unrendered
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

    def frame(self, size: int) -> np.ndarray | None:
        """The camera's square picture, or None if it is the same as at the last call."""
        view, undrawn, self._undrawn = self.view(), self._undrawn, []
        if self._frame is None or not view.same_as(self._frame[0]):
            self._frame = view, self.picture(view, size)
        elif gone_or_come := [seen.drawable for seen in undrawn if seen.drawable.rows]:
            redraw(
                self._frame[1], [seen.drawable for seen in self._seen.values()], self._frame[0], gone_or_come
            )
        else:
            return None
        return self._frame[1]

    def _take_roster(self) -> set[int]:
        """Follows additions, deletions, hiding and renaming, and returns the objects that came or went."""
        objects = bpy.context.scene.objects
        names = objects.keys()
        uids = reading.read_array(objects, "session_uid", np.int32).tolist()
        roster = len(names), names, uids, self._depsgraph.objects.keys(), bpy.data.materials.keys()
        if roster == self._roster:
            return set()
        named = set(zip(uids, names, strict=True))
        # Entries name their parents, so a renaming or a deletion reaches further.
        if gone := self._names - named:
            uncertain = {uid for uid, _ in gone}
            self._texts = {
                u: text for u, text in self._texts.items() if u not in uncertain and '"parent":' not in text
            }
        self._roster, self._names, self._palette = roster, named, None
        listed = zip(uids, objects, strict=True)
        self._objects = dict(sorted(listed, key=lambda pair: pair[1].type not in ("CAMERA", "LIGHT")))
        shown = [evaluated.original.session_uid for evaluated in self._depsgraph.objects]
        earlier = self._seen
        self._seen = {uid: earlier.get(uid, _UNREAD) for uid in shown if uid in self._objects}
        # Where faces coincide the earlier object wins, so another order is another picture.
        if [uid for uid in earlier if uid in self._seen] != [uid for uid in self._seen if uid in earlier]:
            self._frame = None
        for uid in earlier.keys() - self._seen.keys():
            self._texts.pop(uid, None)
            self._instancers.discard(uid)
            self._note_undrawn(earlier[uid])
        return self._seen.keys() ^ earlier.keys()

    def _read(self, changed: changes.Changes) -> None:
        reader = reading.Reader(self._depsgraph, self._materials)
        shifted = changed.moved | changed.reshaped
        walked = set()
        for uid in ((shifted | changed.touched) & self._seen.keys()) | self._instancers:
            item, old = self._objects[uid], self._seen[uid]
            sources = old.body.sources.keys()
            collected = changed.collections and old.instancing and item.instance_type == "COLLECTION"
            if old.instancing and not collected and shifted.isdisjoint(sources) and uid not in shifted:
                if uid not in changed.touched and changed.touched.isdisjoint(sources):
                    continue
                body = self._redressed(reader, item, old)
            elif old.instancing:
                body = None
            else:
                body = self._plain(reader, item, old, changed)
            evaluated = item.evaluated_get(self._depsgraph)
            renders = uid not in self._unrendered and reading.shows_to_camera(evaluated)
            if body is None and not reading.may_instance(evaluated):
                body = reader.plain(evaluated)
            # An entry holds more than the parts: a light's power, the keys of an action.
            if body is not old.body or renders != old.renders or not body.parts or _is_animated(item):
                self._texts.pop(uid, None)
            if body is None:
                walked.add(uid)
                changes.watch(item)
                self._replace(uid, _Seen(reading.Body(), True, renders))
            elif body is not old.body or renders != old.renders:
                self._replace(uid, _Seen(body, bool(body.sources), renders, old.settings))
        for uid, body in reader.walk(walked).items() if walked else ():
            self._replace(uid, _Seen(body, True, self._seen[uid].renders, _settings(body.sources.values())))

    def _plain(
        self, reader: reading.Reader, item: bpy.types.Object, old: _Seen, changed: changes.Changes
    ) -> reading.Body | None:
        """The body of an object whose mesh is as it was: the old one if all is. None if it must be read anew."""
        uid = item.session_uid
        if uid in changed.reshaped or not old.body.parts or item.instance_type != "NONE":
            return None
        (part,), evaluated = old.body.parts, item.evaluated_get(self._depsgraph)
        slots, surfaces = (
            reader.dress(evaluated) if uid in changed.touched else (old.body.slots[0], part.surfaces)
        )
        matrices = reading.matrix_of(evaluated) if uid in changed.moved else part.matrices
        if surfaces == part.surfaces and matrices is part.matrices:
            return old.body
        return reading.Body([Part(part.mesh, surfaces, matrices, "")], {}, [slots])

    def _redressed(self, reader: reading.Reader, item: bpy.types.Object, old: _Seen) -> reading.Body | None:
        """The same for one that instances, and of which only the materials' looks may have changed."""
        body = old.body
        if sum(len(part.matrices) + len(part.mesh.triangles) // 100 for part in body.parts) < _CHEAP_WALK:
            return None
        try:
            evaluated = item.evaluated_get(self._depsgraph)
            surfaces = [reader.surfaces(slots, evaluated) for slots in body.slots]
            shared = all(self._materials.is_shared(material) for slots in body.slots for material in slots)
            if not shared or _settings(body.sources.values()) != old.settings:
                return None
        except ReferenceError:
            return None
        if surfaces == [part.surfaces for part in body.parts]:
            return body
        return replace(
            body, parts=[replace(p, surfaces=s) for p, s in zip(body.parts, surfaces, strict=True)]
        )

    def _replace(self, uid: int, seen: _Seen) -> None:
        old, self._seen[uid] = self._seen[uid], seen
        (self._instancers.add if seen.instancing else self._instancers.discard)(uid)
        self._note_undrawn(old, seen)
        if [part.surfaces for part in old.body.parts] != [part.surfaces for part in seen.body.parts]:
            self._palette = None

    def _note_undrawn(self, *seen: _Seen) -> None:
        if self._frame:
            self._undrawn += seen


def _is_animated(item: bpy.types.Object) -> bool:
    data = item.data
    return bool(
        item.animation_data or getattr(data, "animation_data", None) or getattr(data, "shape_keys", None)
    )


def _settings(items: Iterable[bpy.types.Object]) -> list[Any]:
    """What, beside their geometry and their places, decides how objects are instanced."""
    return [
        (
            item.name,
            item.instance_type,
            item.hide_viewport,
            reading.shows_to_camera(item),
            [s.material for s in item.material_slots],
        )
        for item in items
    ]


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
