"""What a worker can be asked to do."""

from collections.abc import Callable
from typing import Any

from blender_server.worker import cycles, inspection, state, survey
from blender_server.worker.episode import Episode

_episode = Episode()

OPERATIONS: dict[str, Callable[..., Any]] = {
    "hello": lambda: None,
    # An episode.
    "begin": _episode.begin,
    "edit": _episode.edit,
    "observe": _episode.observe,
    "scene_info": _episode.scene_info,
    "object_info": _episode.object_info,
    "screenshot": _episode.screenshot,
    "measure": _episode.measure,
    "save_state": state.save,
    "deliver": state.deliver,
    # A throwaway copy, or a judging.
    "view_state": state.view,
    "open": inspection.open_submission,
    "project": inspection.project,
    "probe": inspection.probe,
    "survey": survey.survey,
    "render": cycles.render,
}
