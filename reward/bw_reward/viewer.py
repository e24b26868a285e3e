"""A submitted file, open in a confined worker that can read the submission and write none of it."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from blender_server import Fault, Limits, ServerError
from blender_server.client import Worker
from blender_server.errors import Interrupted
from bw_reward.errors import UnusableSubmission

if TYPE_CHECKING:
    from bw_reward.scene import Scene

BLEND = "final.blend"

_OPEN_SECONDS = 600.0
_TRIES = 4


class Viewer:
    """Runs operations on a submission, and tells its faults from ours. Safe to share between threads.

    Args:
        submission: The folder that holds `final.blend`.
        limits: The worker's caps.
        sandbox: Whether the worker is confined.
        gpu: Whether it may reach NVIDIA devices.
        threads: The most threads that it computes on.
    """

    def __init__(
        self,
        submission: Path,
        *,
        limits: Limits | None = None,
        sandbox: bool = True,
        gpu: bool = False,
        threads: int | None = None,
    ) -> None:
        self._submission = submission.resolve()
        self._options: dict[str, Any] = {"limits": limits, "sandbox": sandbox, "gpu": gpu, "threads": threads}
        self._worker: Worker | None = None
        self._lock = threading.Lock()

    def call(self, operation: str, /, *, timeout: float = _OPEN_SECONDS, **arguments: Any) -> Any:
        """Runs a worker's operation on the file, and returns its unvalidated value.

        Raises:
            UnusableSubmission: If the file is missing, or makes two fresh workers fail.
            ServerError: If workers keep being killed, or get too little processor time to finish.
        """
        blend = self._submission / BLEND
        if blend.is_symlink() or not blend.is_file() or not blend.stat().st_size:
            raise UnusableSubmission(f"The submission has no {BLEND}.")
        with self._lock:
            its_fault = 0
            for _ in range(_TRIES):
                try:
                    if self._worker is None:
                        self._worker = Worker(readable=[self._submission], **self._options)
                        self._worker.call("open", timeout=_OPEN_SECONDS, path=str(blend), only_to_render=True)
                    return self._worker.call(operation, timeout=timeout, **arguments)
                except Fault as fault:
                    starved = fault.kind == "timeout" and self._worker and self._worker.starved
                    self.close()
                    failure = fault.message.replace(f"{self._submission}/", "")
                    its_fault += not (starved or isinstance(fault, Interrupted))
                    if its_fault == 2:
                        raise UnusableSubmission(
                            f"{BLEND} cannot be opened or rendered. {failure}"
                        ) from fault
        raise ServerError(f"The judge's Blender failed {_TRIES} times. {failure}")

    def survey(self, **arguments: Any) -> "Scene":
        """Reads the scene as a render would show it. The arguments are those of the worker's `survey`."""
        from bw_reward.scene import Scene

        try:
            return Scene.from_survey(self.call("survey", **arguments))
        except ValueError as error:
            raise UnusableSubmission(f"{BLEND} is damaged: {error}.") from error

    def throwaway(self) -> Worker:
        """A worker of its own with the file open, for calls whose failure says nothing about the file."""
        worker = Worker(readable=[self._submission], **self._options)
        try:
            worker.call(
                "open", timeout=_OPEN_SECONDS, path=str(self._submission / BLEND), only_to_render=False
            )
        except BaseException:
            worker.close()
            raise
        return worker

    def close(self) -> None:
        """Ends the worker. A later call starts another."""
        if self._worker:
            self._worker.close()
        self._worker = None
