"""One run of one task, from its first observation to its grade."""

import contextlib
import tempfile
import time
from collections import UserDict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_state_path

from blender_server import Fault, ServerError, workspace
from blender_server.errors import Interrupted
from blender_server.limits import MAX_RESULT_CHARS
from blender_server.pool import shared_pool
from blender_server.session import Session
from bw_envs import Task
from bw_gym import toolbox, viewing
from bw_gym.settings import Settings
from bw_gym.snapshot import Snapshot
from bw_gym.tools import Reply
from bw_gym.trajectories.layout import EVIDENCE
from bw_gym.trajectories.recorder import Recorder
from bw_reward import Evidence, Grade, Judge, JudgeError, grade, media

Observation = dict[str, Any]

_REFERENCE_FRAMES = 8
_CYCLES_SAMPLES = 4
_SAVE_SECONDS = 600.0


class Error(UserDict[str, str]):
    """`info["error"]`: a mapping of `kind` and `message`. `dict(error)` makes it plain.

    Gymnasium's vector envs fail when one env's info holds a real dict where another's holds None.
    """


class Episode:
    """A task being worked on in a Blender session. Without a judge it ends ungraded.

    Attributes:
        session: Its Blender state.
        steps: The number of actions taken.
        over: Whether it has ended.
        recorder: Its place in the log, if there is one.
    """

    def __init__(
        self,
        task: Task,
        variant: int,
        settings: Settings,
        judge: Judge | None,
        seed: int | None,
        start: Snapshot | None,
    ) -> None:
        self.task = task
        self.variant = variant
        self.settings = settings
        self.judge = judge
        self.max_steps = settings.max_steps or task.max_steps
        self.step_timeout = settings.step_timeout or task.step_timeout
        self.steps = start.steps if start else 0
        self._result = start.result if start else ""
        self.over = False
        self._references, self._reference = _references(task, settings.frame_size)
        self.session = Session(
            {f"inputs/{name}": content for name, content in task.inputs.files.items()},
            start=task.inputs.start and f"inputs/{task.inputs.start}",
            seed=variant,
            frame_size=settings.frame_size if settings.renderer else None,
            limits=settings.limits,
            sandbox=settings.sandbox,
            gpu=settings.device == "auto",
            threads=settings.threads,
            exported=start.session if start else None,
        )
        self._look()
        self.recorder = None
        if settings.log_dir:
            options = settings.model_dump(exclude={"log_dir", "render_mode", "threads"})
            details = {"seed": seed, "judge": judge and judge.name, "settings": options}
            self.recorder = Recorder(
                settings.log_dir, task, variant, details, start.to_bytes() if start else None
            )
            self._record({}, [])

    def first(self) -> tuple[Observation, dict[str, Any]]:
        """The observation and the info that a reset returns."""
        info = {
            "task": self.task.name,
            "variant": self.variant,
            "inputs": [f"inputs/{name}" for name in self.task.inputs.files],
            "references": [picture.copy() for picture in self._references],
            "error": None,
            "images": [],
        }
        return self._observation(), info

    def step(self, action: Any) -> tuple[Observation, float, dict[str, Any]]:
        """Takes an action, and returns the observation, the reward and the info.

        Raises:
            JudgeError: If the episode cannot be scored or go on, through no fault of the policy's.
        """
        self.steps += 1
        began = time.perf_counter()
        line: dict[str, Any] = {"action": action}
        try:
            reply = self._run(action, line)
            self.over = reply.submits or self.steps >= self.max_steps
            if reply.submits or (self.over and self.task.auto_submit):
                self._deliver(reply)
            error = reply.fault and Error(kind=reply.fault.kind, message=_printable(reply.fault.message))
            text = (
                "\n".join(filter(None, [reply.text.rstrip("\n"), error["message"]])) if error else reply.text
            )
            self._result = _printable(text)
            self._record(
                line | {"error": error, "seconds": round(time.perf_counter() - began, 5)}, reply.images
            )
            ending = self._finish(self.judge) if self.over and self.judge else {}
        except (JudgeError, ServerError, OSError) as failure:
            raise self._unscored(failure) from failure
        reward = ending["grade"]["score"] / 100 if ending else 0.0
        return self._observation(), reward, {"error": error, "images": reply.images} | ending

    def snapshot(self) -> Snapshot:
        """Its state now."""
        return Snapshot(self.task, self.variant, self.steps, self._result, self.session.export())

    def appraise(self, judge: Judge) -> Grade:
        """The grade that submitting now would get. Nothing changes."""
        try:
            with self.as_evidence() as evidence:
                return grade(evidence, judge)
        except (Fault, OSError) as error:
            raise JudgeError(f"The scene could not be copied: {error}") from error

    @contextlib.contextmanager
    def as_evidence(self) -> Iterator[Evidence]:
        """A copy of the scene and the exports as they are now, which lasts while later steps are taken."""
        folder = shared_pool().new_folder()
        try:
            self.session.save_copy(folder)
            with Evidence(folder, self.task, **self.settings.for_evidence) as evidence:
                yield evidence
        finally:
            workspace.remove(folder)

    @property
    def submission(self) -> Path:
        """The folder that is judged."""
        return self.session.workspace / "exports"

    def edit(self, operation: str, /, **arguments: Any) -> Reply:
        """For tools: runs a worker's operation that may change the scene."""
        before = self.session.sight
        output, fault = self.session.edit(operation, timeout=self.step_timeout, **arguments)
        unrendered = self._look() if self.session.sight is not before else None
        return Reply(output, fault=fault or unrendered)

    def query(self, operation: str, /, **arguments: Any) -> Any:
        """For tools: runs a worker's operation that only looks."""
        return self.session.query(operation, timeout=self.step_timeout, **arguments)

    def close(self) -> None:
        """Ends its worker and removes its workspace."""
        self.session.close()
        if self.recorder:
            with contextlib.suppress(OSError):  # The step that met a full disk has reported it.
                self.recorder.close()

    def _run(self, action: Any, line: dict[str, Any]) -> Reply:
        try:
            tool, arguments = toolbox.parse(action)
            line |= {"tool": tool.name, "arguments": arguments}
            return tool.function(self, **arguments)
        except Fault as fault:
            return Reply(fault=fault)

    def _look(self) -> Fault | None:
        """Updates the frame. Where Cycles fails, the solid frame stands in and the fault is returned."""
        size, solid = self.settings.frame_size, self.session.sight.frame
        self.frame = np.zeros((size, size, 3), np.uint8) if solid is None else solid
        if self.settings.renderer == "cycles":
            try:
                (self.frame,) = viewing.render(self, [("camera", None)], size, _CYCLES_SAMPLES, square=True)
            except Fault as fault:
                return Fault(fault.kind, f"The call ran, but its scene cannot be rendered. {fault}")
        return None

    def _observation(self) -> Observation:
        return {
            "brief": self.task.brief,
            "frame": self.frame.copy(),
            "reference": self._reference.copy(),
            "result": self._result,
            "scene": self.session.sight.scene,
            "steps_left": np.array(max(self.max_steps - self.steps, 0), np.int64),
        }

    def _deliver(self, reply: Reply) -> None:
        try:
            with contextlib.suppress(Fault):  # The score hangs on it, so a recovered worker tries again.
                return self.session.query("deliver", timeout=_SAVE_SECONDS)
            self.session.query("deliver", timeout=_SAVE_SECONDS)
        except Fault as fault:
            if isinstance(fault.__cause__, Interrupted):
                raise JudgeError(f"The scene could not be saved. {fault}") from fault
            reply.text, reply.fault = "", Fault(fault.kind, f"The scene could not be saved. {fault}")

    def _finish(self, judge: Judge) -> dict[str, Any]:
        """Judges the submission, and returns what the last info says of it."""
        self.session.freeze()
        if self.submission.is_symlink():
            self.submission.unlink()
        kept = self.recorder.folder / EVIDENCE if self.recorder else None
        with Evidence(self.submission, self.task, folder=kept, **self.settings.for_evidence) as evidence:
            result = grade(evidence, judge).to_dict()
        if self.recorder:
            self.recorder.finish({"reward": result["score"] / 100, "grade": result})
        return {"submission": str(evidence.submission), "grade": result}

    def _unscored(self, failure: Exception) -> JudgeError:
        self.over = True
        self.session.freeze()
        reason = failure.reason if isinstance(failure, JudgeError) else str(failure)
        if self.recorder:
            with contextlib.suppress(OSError):
                self.recorder.finish({"reward": None, "unscored": reason})
        return JudgeError(reason, _keep(self.submission, self.task.name))

    def _record(self, line: dict[str, Any], images: list[np.ndarray]) -> None:
        if self.recorder:
            line |= {"index": self.steps, "result": self._result}
            frame = self.frame if self.settings.renderer else None
            self.recorder.step(line, self.session.sight.scene, frame, images)


@lru_cache(maxsize=8)
def _references(task: Task, size: int) -> tuple[list[np.ndarray], np.ndarray]:
    """All of a task's reference pictures, and the first one fitted to the observation."""
    pictures = []
    for name in task.inputs.references:
        try:
            pictures += media.read_pictures(name, task.inputs.files[name], _REFERENCE_FRAMES)
        except media.MediaError as error:
            raise ValueError(f"Task {task.name}: the reference {name} is {error}") from error
    return pictures, media.letterbox(pictures[0], size) if pictures else np.zeros((size, size, 3), np.uint8)


def _printable(text: str) -> str:
    """Text that fits in an observation, and that any encoder can write."""
    if len(text) > MAX_RESULT_CHARS:
        kept = MAX_RESULT_CHARS // 2 - 40
        text = f"{text[:kept]}\n[{len(text) - 2 * kept} characters left out]\n{text[-kept:]}"
    return text.encode(errors="replace").decode()


def _keep(submission: Path, name: str) -> Path:
    """Copies an unscored submission to where it outlasts this process, if the disk allows."""
    try:
        home = user_state_path("bw-gym") / "unscored"
        home.mkdir(parents=True, exist_ok=True)
        kept = Path(tempfile.mkdtemp(prefix=f"{Path(name).name}-", dir=home))
        workspace.mirror(submission, workspace.scan(submission), kept)
    except (OSError, Fault):
        return submission
    return kept
