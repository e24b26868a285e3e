"""Runs the detectors over an episode, and traces each defect to the step that brought it in."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from itertools import groupby
from typing import TYPE_CHECKING

from blender_server import Fault
from bw_gym.analysis import motion, spec, structure
from bw_gym.analysis.defect import Defect
from bw_gym.analysis.things import MAX_TRIANGLES, Things
from bw_gym.trajectories import Step, Trajectory
from bw_gym.trajectories.replay import action_of, restarted
from bw_reward import Evidence, JudgeError, UnusableSubmission
from bw_reward.store import json_bytes, write_whole

if TYPE_CHECKING:
    from bw_reward.models.endpoint import Endpoint

VERSION = 1
FILE = "diagnosis.json"

_LOOP = 3
_LOOKING = ("get_scene_info", "get_object_info", "get_viewport_screenshot", "render", "measure", "view_file")

_DETECTORS: dict[tuple[str, ...], Callable[[Evidence, Things], Iterator[Defect]]] = {
    ("flat_stand_in",): lambda evidence, things: structure.flat_stand_ins(things),
    ("floating",): lambda evidence, things: structure.floating(things, evidence.task.brief),
    ("interpenetrating",): lambda evidence, things: structure.interpenetrating(things),
    ("no_motion",): motion.no_motion,
    ("no_contact", "interpenetrating"): motion.encounters,
    ("wrong_size",): spec.wrong_sizes,
}


def diagnose(
    trajectory: Trajectory, reviewer: "Endpoint | None" = None, sandbox: bool = True
) -> list[Defect]:
    """Returns an episode's defects, in the order of their steps. Those of an ended one are kept in its folder.

    Args:
        trajectory: The episode.
        reviewer: A model that adds what cannot be measured. What it found stays for later calls.
        sandbox: Whether Blender is confined.

    Raises:
        JudgeError: If the reviewer gives no valid answer.
    """
    stored = _stored(trajectory)
    found = _measure(trajectory, sandbox) if stored is None else stored
    if reviewer and trajectory.has_evidence:
        from bw_gym.analysis.review import review

        with contextlib.suppress(UnusableSubmission), trajectory.evidence(sandbox=sandbox) as evidence:
            found = [each for each in found if each.found_by != reviewer.model] + review(
                trajectory, evidence, reviewer
            )
    found.sort(key=lambda defect: (defect.step is None, defect.step or 0))
    if trajectory.result and found != stored:
        with contextlib.suppress(OSError):  # A log that is read-only is analysed anew each time.
            write_whole(
                trajectory.folder / FILE,
                json_bytes({"version": VERSION, "defects": list(map(asdict, found))}),
            )
    return found


def measure_scene(evidence: Evidence, kinds: set[str] | None = None) -> list[Defect]:
    """The defects of one saved scene, of all kinds or of some."""
    if evidence.scene.triangle_count > MAX_TRIANGLES:
        return [
            Defect(
                "not_measured",
                f"The scene has over {MAX_TRIANGLES} triangles, so its geometry was not checked.",
            )
        ]
    things = Things(evidence.scene)
    chosen = [detect for own, detect in _DETECTORS.items() if kinds is None or kinds.intersection(own)]
    return [defect for detect in chosen for defect in detect(evidence, things)]


def _stored(trajectory: Trajectory) -> list[Defect] | None:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        data = json.loads((trajectory.folder / FILE).read_bytes())
        if data["version"] == VERSION:
            return [Defect(**each | {"about": tuple(each["about"])}) for each in data["defects"]]
    return None


def _measure(trajectory: Trajectory, sandbox: bool) -> list[Defect]:
    found = list(_error_loops(trajectory.actions))
    if not trajectory.has_evidence:
        return found
    last = trajectory.steps[-1].index
    with trajectory.evidence(sandbox=sandbox) as evidence:
        found += [replace(defect, step=last) for defect in spec.missing_deliverables(evidence)]
        try:
            seen = measure_scene(evidence)
        except UnusableSubmission as error:
            return [*found, Defect("missing_deliverable", str(error), ("final.blend",), step=last)]
    return found + (
        _trace(trajectory, seen, sandbox) if any(defect.kind != "not_measured" for defect in seen) else seen
    )


def _trace(trajectory: Trajectory, defects: list[Defect], sandbox: bool) -> list[Defect]:
    """Replays the episode, then goes back through its scenes for as long as each defect is there."""
    first = trajectory.steps[0].index
    # A step that was undone changed nothing, and need not hang again.
    edits = [
        step
        for step in trajectory.actions
        if step.tool not in (None, "submit", *_LOOKING) and (not step.error or step.error["kind"] == "python")
    ]
    since: dict[Defect, int | None] = dict.fromkeys(defects)
    with contextlib.suppress(JudgeError, Fault, UnusableSubmission), contextlib.ExitStack() as stack:
        episode = stack.enter_context(restarted(trajectory, sandbox=sandbox, renderer=None))
        episode.max_steps = trajectory.steps[-1].index + 1
        scenes = [(first, stack.enter_context(episode.as_evidence()))]
        for step in edits:
            episode.step(action_of(step))
            scenes.append((step.index, stack.enter_context(episode.as_evidence())))
        lasting = defects
        while lasting and scenes:
            index, evidence = scenes.pop()
            with evidence:
                present = measure_scene(evidence, {defect.kind for defect in lasting})
            lasting = [defect for defect in lasting if any(map(defect.same_as, present))]
            since |= dict.fromkeys(lasting, index)
    return [replace(defect, step=step) for defect, step in since.items()]


def _error_loops(steps: list[Step]) -> Iterator[Defect]:
    """Runs of the same error, which looking at the scene in between does not break."""

    def gist(step: Step) -> str:
        return re.sub(r"\d+", "#", step.error["message"].partition("\n")[0]) if step.error else ""

    for same, group in groupby((step for step in steps if step.error or step.tool not in _LOOKING), gist):
        if same and len(run := list(group)) >= _LOOP and run[0].error:
            reason = run[0].error["message"].partition("\n")[0][:200]
            message = f"{len(run)} tries, up to step {run[-1].index}, failed with: {reason}"
            yield Defect("error_loop", message, step=run[0].index)
