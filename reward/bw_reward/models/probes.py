"""The inspector's tools. Each class's docstring and fields are what the model is told about it."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from pydantic import BaseModel, Field

from blender_server import Fault
from blender_server.limits import MAX_RESULT_CHARS
from bw_reward.evidence import Evidence
from bw_reward.files import list_files, show_file
from bw_reward.views.studio import Planner

Shown = tuple[str, list[np.ndarray]]

_SECONDS = 300.0


class Probe(BaseModel):
    """A call of one tool."""

    name: ClassVar[str]
    in_blender: ClassVar[bool] = True

    @abstractmethod
    def run(self, evidence: Evidence, planner: Planner | None) -> Shown:
        """Returns its text and its pictures, or raises a `Fault`."""


class Measure(Probe):
    """Measures objects: world size and bounds, what each touches, and the gaps between them."""

    name = "measure"
    object_names: list[str] = Field(min_length=1, max_length=20)

    def run(self, evidence: Evidence, planner: Planner | None) -> Shown:
        """Asks a copy."""
        return _text(_ask_copy(evidence, "measure", names=self.object_names))


class ObjectInfo(Probe):
    """Describes one object: transform, bounds, mesh, materials, modifiers, constraints, bones and children."""

    name = "get_object_info"
    object_name: str

    def run(self, evidence: Evidence, planner: Planner | None) -> Shown:
        """Asks a copy."""
        return _text(_ask_copy(evidence, "object_info", object_name=self.object_name))


class RunBpy(Probe):
    """Runs Python with `bpy` on a fresh copy of final.blend and returns what it prints. No change lasts."""

    name = "run_bpy"
    code: str = Field(max_length=100_000)

    def run(self, evidence: Evidence, planner: Planner | None) -> Shown:
        """Runs it in a copy."""
        output, error = _ask_copy(evidence, "probe", code=self.code)
        if error:
            raise Fault("python", f"{output}{error}")
        return _text(str(output).replace(str(evidence.submission.resolve()), "//"))


class ReadFile(Probe):
    """Shows a delivered file, or one of the client's as inputs/NAME: text, a picture, or frames of a video."""

    name = "read_file"
    in_blender = False
    path: str
    offset: int = Field(0, ge=0, description="The character of a text, or the frame of a video, to start at.")

    def run(self, evidence: Evidence, planner: Planner | None) -> Shown:
        """Looks the name up, so that no path can lead elsewhere."""
        inputs = {f"inputs/{name}": content for name, content in evidence.task.inputs.files.items()}
        files = list_files(evidence.submission) | inputs
        if self.path not in files:
            raise Fault("invalid_action", f"There is no such file. There are: {', '.join(list(files)[:200])}")
        return show_file(self.path, files[self.path], self.offset, 8)


class SeeViews(Probe):
    """Shows some of our eight renders of the scene. The first is the author's camera, if that shows anything."""

    name = "see_views"
    in_blender = False
    numbers: list[int] = Field(min_length=1, max_length=8, description="From 1 to 8.")

    def run(self, evidence: Evidence, planner: Planner | None) -> Shown:
        """Waits for just these to be rendered."""
        evidence.studio.settle(planner)
        cameras = dict(enumerate(evidence.cameras, 1))
        if not set(self.numbers) <= cameras.keys():
            raise Fault("invalid_action", f"The views are numbered from 1 to {len(cameras)}.")
        views = [evidence.studio.view(cameras[number]) for number in self.numbers]
        return ", ".join(view.camera.name for view in views), [view.picture for view in views]


PROBES: dict[str, type[Probe]] = {
    each.name: each for each in (Measure, ObjectInfo, RunBpy, ReadFile, SeeViews)
}


def schemas() -> list[dict[str, Any]]:
    """The tools in the form that chat APIs take."""
    described = {name: probe.model_json_schema() for name, probe in PROBES.items()}
    return [
        {
            "type": "function",
            "function": {"name": name, "description": form.pop("description"), "parameters": form},
        }
        for name, form in described.items()
    ]


def _ask_copy(evidence: Evidence, operation: str, **arguments: Any) -> Any:
    with evidence.viewer.throwaway() as worker:
        return worker.call(operation, timeout=_SECONDS, **arguments)


def _text(value: Any) -> Shown:
    return str(value)[:MAX_RESULT_CHARS], []
