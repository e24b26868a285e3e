"""Settles the cameras of a submission, and renders each of them once."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from blender_server import ServerError
from bw_reward import media
from bw_reward.errors import UnusableSubmission
from bw_reward.profiles import PROFILES
from bw_reward.store import digest, json_bytes
from bw_reward.views import geometric
from bw_reward.views.camera import AUTHOR, Camera
from bw_reward.views.subject import Subject

if TYPE_CHECKING:
    from bw_reward.evidence import Evidence

Planner = Callable[["Evidence", list[Camera]], list[Camera]]
"""Is given the geometric plan, and returns a better one."""

PREVIEW_SIDE = 256


@dataclass(frozen=True)
class RenderedView:
    """One Cycles view.

    Attributes:
        device: "OPTIX", "CUDA" or "CPU".
        seconds: How long it took to render.
    """

    camera: Camera
    png: bytes
    device: str
    seconds: float

    @property
    def picture(self) -> np.ndarray:
        """Its pixels, as RGB."""
        return media.read_image(self.png)


class Studio:
    """Has a worker of its own, so that measuring neither waits for a render nor meets its settings."""

    def __init__(self, evidence: "Evidence") -> None:
        self._evidence = evidence
        self._profile = PROFILES[evidence.profile]
        self._home = f"views/{evidence.profile}"
        self._device = evidence.device
        self._viewer = evidence.new_viewer(gpu=self._device == "auto")
        self._subject: Subject | None = None
        self._looking, self._rendering = threading.Lock(), threading.Lock()

    @property
    def subject(self) -> Subject:
        """The scene, sorted for planning."""
        with self._looking:
            self._subject = self._subject or Subject(self._evidence.scene)
        return self._subject

    def cameras(self) -> list[Camera]:
        """The settled cameras if there are any, else the geometric plan."""
        store = self._evidence.store
        if settled := store.get(f"{self._home}/plan.json"):
            return [Camera.from_dict(each) for each in json.loads(settled)["cameras"]]
        planned = store.keep_json("cameras.json", lambda: [c.to_dict() for c in geometric.plan(self.subject)])
        return [Camera.from_dict(each) for each in planned]

    def settle(self, planner: Planner | None = None) -> str:
        """Fixes the cameras for good, unless that has been done. Returns "geometric" or "guided"."""

        def choose() -> dict[str, Any]:
            cameras = planner(self._evidence, self.cameras()) if planner else self.cameras()
            return {
                "planner": "guided" if planner else "geometric",
                "cameras": [c.to_dict() for c in cameras],
            }

        return self._evidence.store.keep_json(f"{self._home}/plan.json", choose)["planner"]

    def views(self, planner: Planner | None = None) -> list[RenderedView]:
        """All eight views."""
        self.settle(planner)
        return [self.view(camera) for camera in self.cameras()]

    def view(self, camera: Camera) -> RenderedView:
        """One of the settled cameras' views."""
        store, name, profile = self._evidence.store, f"{self._home}/{camera.name}", self._profile

        def render() -> bytes:
            settings = {"size": profile.size, "samples": profile.samples, "denoise": profile.denoise}
            png, notes = self._render(camera, **settings)
            store.put(f"{name}.json", json_bytes(settings | notes))
            return png

        png = store.keep(f"{name}.png", render)
        notes = json.loads(store.get(f"{name}.json") or "")
        return RenderedView(camera, png, notes["device"], notes["seconds"])

    def preview(self, camera: Camera, square: bool = True) -> np.ndarray:
        """A small, quick render. Unless it is `square`, the author's camera has the scene's own aspect."""
        name = f"previews/{digest([camera.view.to_wire(), camera.name == AUTHOR, square])[:16]}.png"
        settings = {"size": min(PREVIEW_SIDE, self._profile.size), "samples": 2, "square": square}
        return media.read_image(self._evidence.store.keep(name, lambda: self._render(camera, **settings)[0]))

    def estimate(self) -> float:
        """About how many seconds a view takes, scaled up from one that has all its samples and few pixels."""
        camera, profile = self.cameras()[0], self._profile
        self._render(camera, size=16, samples=profile.samples)  # The first also loads the scene.
        size = min(profile.size, int(1024 / profile.samples**0.5))
        notes = self._render(camera, size=size, samples=profile.samples, denoise=profile.denoise)[1]
        return notes["seconds"] * (profile.size / size) ** 2

    def close(self) -> None:
        """Ends its worker."""
        self._viewer.close()

    def _render(self, camera: Camera, **settings: Any) -> tuple[bytes, dict[str, Any]]:
        # The author's camera is used itself, so that it keeps its depth of field and its kind of lens.
        settings["view"] = "camera" if camera.name == AUTHOR else camera.view.to_wire()
        with self._rendering:
            while True:
                began = time.perf_counter()
                try:
                    reply = self._viewer.call(
                        "render", timeout=self._profile.timeout, device=self._device, **settings
                    )
                    seconds = round(time.perf_counter() - began, 3)
                    return bytes(reply["png"]), {"device": str(reply["device"]), "seconds": seconds}
                except (UnusableSubmission, ServerError):
                    if self._device == "cpu":
                        raise
                    # A driver that crashes is no fault of the file's: only the CPU can show that.
                    self._device, self._viewer = "cpu", self._evidence.new_viewer()
