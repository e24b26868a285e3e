"""What judges are shown of one submission. Everything is gathered at first need, and kept."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from blender_server import Limits
from bw_reward.assignment import Assignment
from bw_reward.errors import UnusableSubmission
from bw_reward.viewer import BLEND, Viewer

if TYPE_CHECKING:
    from bw_reward.local.work import Work
    from bw_reward.scene import Scene

PROFILES = ("fast", "paper")
DEVICES = ("cpu", "auto")


class Evidence:
    """A submission, with the task that it answers. It is a context manager, which ends its worker.

    Args:
        submission: The folder that holds `final.blend` and any other deliverables. It is only read.
        task: The task.
        profile: "fast" or "paper".
        device: "cpu", or "auto" to render on a GPU where there is one.
        limits: Caps on the worker that opens the file.
        sandbox: Whether that worker is confined.
        threads: The most threads that it computes on.
    """

    def __init__(
        self,
        submission: str | Path,
        task: Assignment,
        *,
        profile: str = "fast",
        device: str = "cpu",
        limits: Limits | None = None,
        sandbox: bool = True,
        threads: int | None = None,
    ) -> None:
        self.submission = Path(submission)
        self.task = task
        self.profile = profile
        self.device = device
        self.viewer = Viewer(
            self.submission, limits=limits, sandbox=sandbox, gpu=device == "auto", threads=threads
        )

    @cached_property
    def scene(self) -> "Scene":
        """The scene at the frame at which it was saved."""
        return self.survey()

    def survey(self, **arguments: Any) -> "Scene":
        """Reads the scene afresh. The arguments, such as `frame`, are those of the worker's `survey`."""
        from bw_reward.scene import Scene

        try:
            return Scene.from_survey(self.viewer.call("survey", **arguments))
        except ValueError as error:
            raise UnusableSubmission(f"{BLEND} is damaged: {error}.") from error

    @cached_property
    def work(self) -> "Work":
        """The scene sorted into the task's named parts, for program checks."""
        from bw_reward.local.work import Work

        return Work.of(self)

    def close(self) -> None:
        """Ends the worker."""
        self.viewer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
