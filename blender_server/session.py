"""One episode's Blender state, kept whole across hangs, crashes and passed limits.

Saving after every step would cost more than the step. So a session logs its edits, and saves a checkpoint
only after one that could not be repeated exactly, or once repeating the log has grown costly. Recovery
starts a new worker, replays, and compares the outcome with the last observation.
"""

import os
import time
import weakref
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from blender_server import spares, workspace
from blender_server.client import Worker
from blender_server.errors import Fault, Interrupted, ServerError
from blender_server.limits import MAX_RESULT_CHARS, Limits
from blender_server.pool import shared_pool
from blender_server.sight import Sight

T = TypeVar("T")

_CHEAP_REPLAY_SECONDS = 2.0
_HOUSEKEEPING_SECONDS = 300.0
_ROOM_SECONDS = 10.0
_UNDONE = " The scene and the workspace are as they were before this call."
_INEXACT = " The scene was rebuilt from the earlier calls, but came out differently: check it."


@dataclass(frozen=True)
class _Edit:
    request: dict[str, Any]
    seconds: float
    repeatable: bool


@dataclass(frozen=True)
class _Checkpoint:
    folder: Path  # `state` as the worker wrote it, and `workspace`.
    edits: int
    seconds: float
    whole: bool  # False where Python objects or simulation caches could not be saved.


class Session:
    """A worker and its workspace, with recovery.

    Args:
        files: The workspace's first contents, by relative path.
        start: The relative path of a `.blend` among them to start from, instead of an empty scene.
        seed: Seeds every random number generator that the code can reach.
        frame_size: The side of the solid frame, or None for no frame.
        limits: The worker's caps.
        sandbox: Whether the worker is confined.
        gpu: Whether the worker may reach NVIDIA devices.
        threads: The most threads that it computes on.
        exported: What `export` of a session with the same `files`, `start` and `seed` returned, to go on from.

    Attributes:
        workspace: The worker's working folder.
        sight: The scene as the last edit left it.
    """

    def __init__(
        self,
        files: Mapping[str, bytes | Path] | None = None,
        *,
        start: str | None = None,
        seed: int = 0,
        frame_size: int | None = None,
        limits: Limits | None = None,
        sandbox: bool = True,
        gpu: bool = False,
        threads: int | None = None,
        exported: dict[str, Any] | None = None,
    ) -> None:
        self._pool = shared_pool()
        self._options: dict[str, Any] = {"limits": limits, "sandbox": sandbox, "gpu": gpu, "threads": threads}
        self._worker = spares.take(self._options)
        self._unused = True
        self._frame: np.ndarray | None = None  # The last that the current worker sent.
        self._home = self._worker.home
        self._remove = weakref.finalize(self, _remove_if_owner, self._home, os.getpid())
        self._remove.atexit = False
        self._files = files or {}
        self._start = start
        self._seed = seed
        self._frame_size = frame_size
        self._log: list[_Edit] = []
        self._unsaved_seconds = 0.0
        self._checkpoint: _Checkpoint | None = None
        self.workspace = self._home / "workspace"
        if exported:
            self._resume(exported)
            return
        for _ in range(3):
            try:
                self.sight = self._begin(None)
                self._listing = workspace.scan(self.workspace)
                self._saved_listing = self._listing
                return
            except (Interrupted, OSError):
                self._clear()
                self._wait_for_room()
            except Fault as fault:
                raise ServerError(f"The start scene cannot be opened: {fault}") from fault
        raise ServerError("Blender was killed, or the task's files could not be copied, three times over.")

    @property
    def pid(self) -> int:
        """The process id of the current worker."""
        return self._worker.pid

    def edit(self, operation: str, /, *, timeout: float, **arguments: Any) -> tuple[str, Fault | None]:
        """Runs an operation that may change the scene, and updates `sight`.

        Returns:
            Its output, and the fault that ended it, if any. After a Python error the scene keeps what the
            code had done, as in Blender. After any other fault it is as it was before.
        """
        request = {"name": operation, "arguments": arguments, "seed": [self._seed, len(self._log)]}
        try:
            return self._guarded(lambda: self._edit(request, timeout))
        except Fault as fault:
            return "", fault

    def query(self, operation: str, /, *, timeout: float, **arguments: Any) -> Any:
        """Runs an operation that leaves the scene as it is, and returns its unvalidated value.

        Raises:
            Fault: If it fails. The session is whole again by then.
        """
        return self._guarded(lambda: self._worker.call(operation, timeout=timeout, **arguments))

    def clone(self, only_to_render: bool = False) -> Worker:
        """Returns a throwaway worker that holds a copy of the scene and can read the workspace."""
        state = self._home / self._pool.new_name()
        try:
            self._guarded(lambda: self._save_state(state))
            return self._viewer_of(state, only_to_render)
        finally:
            workspace.remove(state)

    def save_copy(self, folder: Path) -> None:
        """Fills an empty folder as `exports` would be after a submit, without touching the workspace."""
        exports = self.workspace / "exports"
        workspace.mirror(exports, workspace.scan(exports), folder)
        workspace.remove(folder / "final.blend")
        state = self._home / self._pool.new_name()
        try:
            self._guarded(lambda: self._save_state(state))
            if (state / "needs-packing").exists():
                with self._viewer_of(state) as copy:
                    copy.call("deliver", timeout=_HOUSEKEEPING_SECONDS)
                    (copy.workspace / "exports" / "final.blend").replace(folder / "final.blend")
            else:
                (state / "scene.blend").replace(folder / "final.blend")
        finally:
            workspace.remove(state)

    def export(self) -> dict[str, Any]:
        """Returns the whole state as data that `protocol` can pack."""
        state = self._home / self._pool.new_name()
        try:
            return {
                "whole": self._guarded(lambda: self._save_state(state)),
                "state": workspace.read_all(state),
                "workspace": workspace.read_all(self.workspace),
                "log": [astuple(edit) for edit in self._log],
                "scene": self.sight.scene,
            }
        finally:
            workspace.remove(state)

    def freeze(self) -> None:
        """Ends the worker and keeps the workspace, which nothing can write from then on."""
        self._worker.kill()

    def close(self) -> None:
        """Ends the worker and removes the workspace."""
        self._worker.close()
        self._remove()

    def _viewer_of(self, state: Path, only_to_render: bool = False) -> Worker:
        worker = Worker(readable=[self.workspace, state], **self._options)
        worker.call(
            "view_state", timeout=_HOUSEKEEPING_SECONDS, state=str(state), only_to_render=only_to_render
        )
        return worker

    def _resume(self, exported: dict[str, Any]) -> None:
        folder = self._home / self._pool.new_name()
        for name in ("state", "workspace"):
            workspace.write_all(folder / name, exported[name])
        self._log = [_Edit(*edit) for edit in exported["log"]]
        self._checkpoint = _Checkpoint(folder, len(self._log), 0.0, exported["whole"])
        self._saved_listing = workspace.scan(folder / "workspace")
        self.sight = Sight(exported["scene"], None)
        if not self._recover():
            raise ServerError("The snapshot's scene came out differently here, so it cannot be used.")

    def _guarded(self, call: Callable[[], T], retries: int = 2) -> T:
        try:
            return call()
        except Fault as fault:
            if not fault.spoils_worker:
                raise
            self._wait_for_room()
            exact = self._recover()
            if (isinstance(fault, Interrupted) or "No space left" in fault.message) and retries and exact:
                return self._guarded(call, retries - 1)
            raise Fault(fault.kind, fault.message + (_UNDONE if exact else _INEXACT)) from fault

    def _wait_for_room(self) -> None:
        deadline = time.monotonic() + _ROOM_SECONDS
        while workspace.is_full(self._pool.root):
            if time.monotonic() > deadline:
                raise ServerError(f"{workspace.FULL} Free some of {self._pool.root.parent}, or set TMPDIR.")
            time.sleep(0.05)

    def _edit(self, request: dict[str, Any], timeout: float) -> tuple[str, Fault | None]:
        began = time.monotonic()
        match self._worker.call("edit", timeout=timeout, observe=True, **request):
            case [str(output), str() | None as error, bool(repeatable), seen]:
                sight = self._read_sight(seen)
            case _:
                raise Fault("crash", "Blender sent a reply that cannot be read.")
        edit = _Edit(request, time.monotonic() - began, repeatable)
        listing = self._worker.check_limits()
        budget = max(_CHEAP_REPLAY_SECONDS, 10 * self._checkpoint.seconds if self._checkpoint else 0)
        # Saving flushes edit mode into the mesh, which code can notice, so timing must not decide it.
        costly = self._unsaved_seconds + edit.seconds > budget and '"mode":"EDIT' not in sight.scene
        if costly or not repeatable or listing != self._listing:
            self._save_checkpoint(listing)
        else:
            self._unsaved_seconds += edit.seconds
        self._log.append(edit)
        self.sight = sight
        return output[:MAX_RESULT_CHARS], Fault("python", error[:MAX_RESULT_CHARS]) if error else None

    def _read_sight(self, seen: Any) -> Sight:
        sight = Sight.read(seen, self._frame_size, self._frame)
        self._frame = sight.frame
        return sight

    def _save_state(self, target: Path) -> bool:
        """Has the worker save its Blender data, and moves that out of its reach."""
        whole = self._worker.call("save_state", timeout=_HOUSEKEEPING_SECONDS)
        state = self._worker.tmp / "state"
        if state.is_symlink() or not state.is_dir():
            raise Fault("crash", "Blender did not save the scene.")
        state.rename(target)
        return whole is True

    def _save_checkpoint(self, listing: workspace.Listing) -> None:
        began = time.monotonic()
        old, folder = self._checkpoint, self._home / self._pool.new_name()
        try:
            folder.mkdir()
            whole = self._save_state(folder / "state")
            earlier = (old.folder / "workspace", self._saved_listing) if old else None
            workspace.mirror(self.workspace, listing, folder / "workspace", earlier)
        except (OSError, Fault) as error:
            workspace.remove(folder)
            if isinstance(error, Fault) and error.spoils_worker:
                raise
            raise Fault("limit", f"The state after this call could not be saved: {error}") from error
        self._checkpoint = _Checkpoint(folder, len(self._log) + 1, time.monotonic() - began, whole)
        self._listing = self._saved_listing = listing
        self._unsaved_seconds = 0.0
        if old:
            workspace.remove(old.folder)

    def _begin(self, checkpoint: _Checkpoint | None) -> Sight:
        """Starts a worker at a checkpoint, or at the start of the episode."""
        for name in ("inputs", "exports"):
            (self.workspace / name).mkdir(parents=True, exist_ok=True)
        state = None
        if checkpoint:
            self._restore_workspace(checkpoint)
            state = self._home / "tmp" / "state"
            state.parent.mkdir(exist_ok=True)
            workspace.mirror(checkpoint.folder / "state", workspace.scan(checkpoint.folder / "state"), state)
        else:
            workspace.populate(self.workspace, self._files)
        self._frame = None
        if not self._unused:
            self._worker = Worker(self._home, **self._options)
        self._unused = False
        seen = self._worker.call(
            "begin",
            timeout=_HOUSEKEEPING_SECONDS,
            frame_size=self._frame_size,
            start=self._start,
            state=state and str(state),
        )
        return self._read_sight(seen)

    def _restore_workspace(self, checkpoint: _Checkpoint) -> None:
        # The folder itself stays, since a running worker's right to write is tied to it.
        for entry in self.workspace.iterdir():
            workspace.remove(entry)
        workspace.mirror(checkpoint.folder / "workspace", self._saved_listing, self.workspace)

    def _clear(self) -> None:
        if not self._unused:
            self._worker.kill()
            workspace.remove(self.workspace)
            workspace.remove(self._home / "tmp")

    def _replay(self, checkpoint: _Checkpoint | None) -> Sight:
        self._clear()
        self._begin(checkpoint)
        for edit in self._log[checkpoint.edits if checkpoint else 0 :]:
            self._worker.call("edit", timeout=60 + 10 * edit.seconds, observe=False, **edit.request)
        if self._checkpoint and not checkpoint:
            self._restore_workspace(self._checkpoint)
        self._listing = workspace.scan(self.workspace)
        return self._read_sight(self._worker.call("observe", timeout=_HOUSEKEEPING_SECONDS))

    def _recover(self) -> bool:
        """Rebuilds the state after the last edit, and tells whether it looks exactly as it did."""
        saved = self._checkpoint
        routes: list[_Checkpoint | None] = [saved, None] if saved else [None]
        if saved and not saved.whole and all(edit.repeatable for edit in self._log):
            routes.reverse()  # Only a replay from the start brings back what a file cannot hold.
        working, failure = [], None
        for route in routes * 3:  # Workers may be killed while we recover, too.
            if route in working:
                continue
            try:
                if (sight := self._replay(route)).same_as(self.sight):
                    self.sight = sight
                    return True
                working.append(route)
            except (Fault, OSError) as error:
                failure = error
                self._wait_for_room()
        try:
            if working:
                self.sight = self._replay(saved if saved in working else None)
                return False
        except (Fault, OSError) as error:
            failure = error
        raise ServerError(f"The episode's scene could not be restored: {failure}") from failure


def _remove_if_owner(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        workspace.remove(folder)
