"""What judges are shown of one submission. Everything is gathered at first need, and kept."""

import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from blender_server import Limits, linux
from blender_server.lazy import lazy
from bw_reward.assignment import Assignment
from bw_reward.profiles import check_settings
from bw_reward.store import Store
from bw_reward.viewer import Viewer

if TYPE_CHECKING:
    from bw_reward.delivered import Delivered, Picture
    from bw_reward.local.work import Work
    from bw_reward.scene import Scene
    from bw_reward.views.camera import Camera
    from bw_reward.views.studio import Planner, RenderedView, Studio
    from bw_reward.views.subject import Subject

_RELEASE_SECONDS = 2.0


class Evidence:
    """A submission, with the task that it answers. It is a context manager, which ends its workers.

    Args:
        submission: The folder that holds `final.blend` and any other deliverables. It is only read.
        task: The task.
        folder: Where to keep a copy of both, and all that is gathered, for `Evidence.open`.
        profile: "fast" or "paper".
        device: "cpu", or "auto" to render on a GPU where there is one.
        limits: Caps on the workers that open the file.
        sandbox: Whether those workers are confined.
        threads: The most threads that each computes on.

    Attributes:
        store: What has been gathered so far.
        new_viewer: Returns another `Viewer` of the submission, which its caller must close.

    Raises:
        ValueError: If `folder` holds other evidence.
    """

    _next_release = 0.0

    def __init__(
        self,
        submission: str | Path,
        task: Assignment,
        *,
        folder: str | Path | None = None,
        profile: str = "fast",
        device: str = "cpu",
        limits: Limits | None = None,
        sandbox: bool = True,
        threads: int | None = None,
    ) -> None:
        check_settings(profile, device)
        self.submission = Path(submission)
        self.folder = None if folder is None else Path(folder).absolute()
        if self.folder:
            from bw_reward.folder import SUBMISSION, create

            create(self.folder, self.submission, task, profile)
            self.submission = self.folder / SUBMISSION
        self.task = task
        self.profile = profile
        self.device = device
        self.store = Store(self.folder)
        self.new_viewer = partial(Viewer, self.submission, limits=limits, sandbox=sandbox, threads=threads)
        self.viewer = self.new_viewer()
        self._scene: Scene | None = None
        self._studio: Studio | None = None
        self._lock = threading.Lock()

    @classmethod
    def open(
        cls, folder: str | Path, *, task: Assignment | None = None, profile: str | None = None, **options: Any
    ) -> Self:
        """Reads an evidence folder. What was gathered before is not gathered again.

        Args:
            folder: The folder.
            task: The task again, for its program checks and target. Its criteria replace the stored ones.
            profile: By default the one that it was made with. Each profile has views of its own.
            **options: `device`, `limits`, `sandbox` and `threads`.

        Raises:
            ValueError: If the folder is damaged or of another version, or `task` has another brief.
        """
        from bw_reward.folder import SUBMISSION, read_manifest, stored_task

        folder = Path(folder).absolute()
        manifest = read_manifest(folder)
        stored = stored_task(folder, manifest["task"])
        if task and task.brief != stored.brief:
            raise ValueError(f"{folder} answers another brief than this {task.name!r}. Check the variant.")
        task = replace(task, load_inputs=stored.load_inputs) if task else stored
        evidence = cls(folder / SUBMISSION, task, profile=profile or manifest["profile"], **options)
        evidence.folder, evidence.store = folder, Store(folder)
        return evidence

    @property
    def scene(self) -> "Scene":
        """The scene at the frame at which it was saved."""
        with self._lock:  # The judges' threads share one survey.
            self._scene = self._scene or self.survey()
        return self._scene

    def survey(self, **arguments: Any) -> "Scene":
        """Reads the scene afresh. The arguments, such as `frame`, are those of the worker's `survey`."""
        return self.viewer.survey(**arguments)

    @lazy
    def work(self) -> "Work":
        """The scene sorted into the task's named parts, for program checks."""
        from bw_reward.local.work import Work

        return Work.of(self)

    @property
    def subject(self) -> "Subject":
        """The scene, with what it is about told apart from floors and backdrops."""
        return self.studio.subject

    @property
    def studio(self) -> "Studio":
        """What places the cameras and renders them."""
        from bw_reward.views.studio import Studio

        with self._lock:
            self._studio = self._studio or Studio(self)
        return self._studio

    @property
    def cameras(self) -> "list[Camera]":
        """The cameras of the eight views, without rendering. Until views are asked for, the geometric plan."""
        return self.studio.cameras()

    def views(self, planner: "Planner | None" = None) -> "list[RenderedView]":
        """The eight Cycles views, each rendered at most once.

        Args:
            planner: Improves on the geometric plan. It is used only if the cameras are not yet settled.
        """
        return self.studio.views(planner)

    @property
    def facts(self) -> dict[str, Any]:
        """Measurements as JSON data: sizes, contacts, flatness, motion, rigs, lights and settings."""
        from bw_reward.facts import measure

        return self.store.keep_json("facts.json", lambda: measure(self))

    @property
    def delivered(self) -> "Delivered":
        """The inventory of files, the author's own images, and frames of each video."""
        from bw_reward.delivered import gather

        return gather(self)

    @property
    def references(self) -> "list[Picture]":
        """The reference pictures that a judge is shown."""
        from bw_reward.delivered import reference_pictures

        return reference_pictures(self.task.inputs)

    def close(self) -> None:
        """Ends the workers, and lets go of the scene."""
        self.viewer.close()
        if self._studio:
            self._studio.close()
        # These point back here. As a cycle their arrays would wait for a full collection, which is rare.
        self._studio = self._scene = None
        vars(self).pop("work", None)
        if time.monotonic() > Evidence._next_release:
            Evidence._next_release = time.monotonic() + _RELEASE_SECONDS
            linux.release_memory()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
