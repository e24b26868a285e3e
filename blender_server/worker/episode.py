"""The operations of an episode's worker: edits, and the tools that only look."""

import itertools
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from blender_server.errors import Fault
from blender_server.geometry.solid import Solid, near_pairs
from blender_server.limits import MAX_RESULT_CHARS, MAX_SCENE_CHARS
from blender_server.worker import chance, changes, describe, edits, simulation
from blender_server.worker import state as saved
from blender_server.worker.execute import Run, execute
from blender_server.worker.observer import Observer, to_json

_CONTACT = 0.001
_MAX_MEASURED_TRIANGLES = 5_000_000

_EDITS: dict[str, Callable[..., str]] = {
    edit.__name__: edit
    for edit in (edits.add_primitive, edits.set_transform, edits.set_material, edits.delete_object)
}


class Episode:
    """The scene that a policy works on."""

    def __init__(self) -> None:
        self._observer = Observer()
        self._frame_size: int | None = None

    def begin(self, frame_size: int | None, start: str | None, state: str | None) -> list[Any]:
        """Loads a saved state or a start file, if one is given, and observes."""
        self._frame_size = frame_size
        if state:
            saved.restore(state)
        elif start:
            saved.open_start(start)
        return self.observe()

    def edit(self, name: str, arguments: dict[str, Any], seed: list[int], observe: bool) -> list[Any]:
        """Runs code or a typed edit. Returns its output, its error, whether it repeats, and an observation."""
        if name == "execute":
            chance.reseed(seed)
            run = execute(**arguments)
            changes.suspect(run.names)
        else:
            run = Run(_EDITS[name](**arguments))
        if not observe:
            changes.evaluate()  # Later code sees evaluated matrices, as it did the first time.
        return [run.output, run.error, chance.repeatable(run.names), observe and self.observe()]

    def observe(self) -> list[Any]:
        """Returns the scene JSON and the solid frame if that has changed since the last call."""
        observer = self._observer
        observer.refresh()
        frame = observer.frame(self._frame_size) if self._frame_size else None
        return [observer.scene_json(MAX_SCENE_CHARS), frame]

    def scene_info(self, offset: int) -> str:
        """Returns a page of the scene JSON."""
        self._observer.refresh()
        return self._observer.scene_json(MAX_RESULT_CHARS, offset)

    def object_info(self, object_name: str) -> str:
        """Returns an object's details as JSON text."""
        self._observer.refresh()
        item = edits.find_object(object_name)
        entry = self._observer.describe(item, describe.details)
        # Each of these two takes Blender a pass over all objects, so a survey leaves them out.
        entry["collections"] = [collection.name for collection in item.users_collection]
        if item.children:
            entry["children"] = [child.name for child in item.children]
        return _fitted(entry)

    def screenshot(self, view: str, size: int) -> np.ndarray:
        """Returns a solid picture. The camera's has the render's aspect."""
        self._observer.refresh()
        return self._observer.picture(self._observer.view(view), *saved.picture_size(size, view == "camera"))

    def measure(self, names: list[str], frame: int | None = None) -> str:
        """Returns, as JSON text, the objects' boxes, what each touches, and the gaps between them.

        An object without geometry stands for its descendants. Give a `frame` only in a throwaway worker.
        """
        if frame is not None:
            simulation.go_to(frame)
        self._observer.refresh()
        chosen = [edits.find_object(name) for name in dict.fromkeys(names)]
        parts = {item.name: self._observer.parts(item) for item in bpy.context.scene.objects}
        members = {item.name: {item.name} for item in chosen}
        for group in [item for item in chosen if not parts[item.name]]:
            members[group.name] |= {child.name for child in group.children_recursive}
            parts[group.name] = [
                part for child in group.children_recursive for part in self._observer.parts(child)
            ]
        report: dict[str, Any] = {"unit": "m", "objects": [], "gaps": []}
        solids: dict[str, Solid | None] = {}

        def solid(name: str) -> Solid | None:
            if sum(part.triangle_count for part in parts[name]) > _MAX_MEASURED_TRIANGLES:
                raise Fault(
                    "invalid_action", f"{name!r} has over {_MAX_MEASURED_TRIANGLES} triangles to measure."
                )
            return solids[name] if name in solids else solids.setdefault(name, Solid.of(parts[name]))

        owners = [name for name, each in parts.items() for _ in each]
        boxes = np.array([part.bounds() for each in parts.values() for part in each])
        near = {(owners[i], owners[j]) for pair in near_pairs(boxes, _CONTACT) for i, j in (pair, pair[::-1])}
        for item in chosen:
            entry: dict[str, Any] = {"name": item.name}
            if own := solid(item.name):
                entry |= {"size": describe.numbers(own.size.tolist(), 5)}
                entry |= {"bounds": [describe.numbers(corner, 5) for corner in own.box.tolist()]}
                others = sorted(
                    other for name, other in near if name == item.name and other not in members[name]
                )
                entry["touches"] = [n for n in others if (other := solid(n)) and own.touches(other, _CONTACT)]
            else:
                entry["note"] = "It shows no geometry."
            report["objects"].append(entry)
        for one, two in itertools.combinations([item.name for item in chosen], 2):
            if (a := solid(one)) and (b := solid(two)):
                report["gaps"].append({"between": [one, two], "gap": round(a.gap(b), 5)})
        return _fitted(report)


def _fitted(report: dict[str, Any]) -> str:
    """A report as JSON text, its longest lists halved until it fits in a result."""
    while len(text := to_json(report)) > MAX_RESULT_CHARS:
        name = max(
            (n for n, v in report.items() if isinstance(v, list | dict)),
            key=lambda n: len(to_json(report[n])),
        )
        value = report[name]
        kept = len(value) // 2
        report[name] = (
            value[:kept] if isinstance(value, list) else dict(itertools.islice(value.items(), kept))
        )
        report[f"{name}_omitted"] = report.get(f"{name}_omitted", 0) + len(value) - kept
    return text
