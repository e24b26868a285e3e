"""Runs a family's own code in Blender, to get its start file, its references and its hidden target.

That code is ours or the user's, never a policy's, so these workers are not confined.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from blender_server import Fault, ServerError, protocol
from blender_server.client import Worker
from blender_server.errors import Interrupted
from bw_envs import references as pictures
from bw_envs.task import Action
from bw_reward.cache import Cache
from bw_reward.local.work import Target
from bw_reward.scene import Scene

T = TypeVar("T")

_SECONDS = 600.0
_cache = Cache("tasks")


def start_file(start: list[Action]) -> bytes:
    """The `.blend` that the actions build."""

    def save(worker: Worker) -> bytes:
        worker.call("deliver", timeout=_SECONDS)
        return (worker.workspace / "exports" / "final.blend").read_bytes()

    return _cached(["start", start], lambda: _in_blender(start, save))


def references(
    start: list[Action], solution: list[Action], names: tuple[str, ...], parts: tuple[str, ...]
) -> dict[str, bytes]:
    """The named reference files, rendered from the solution."""

    def render(worker: Worker) -> bytes:
        return protocol.pack(pictures.render(worker, names, parts))

    key = ["references", pictures.VERSION, start, solution, names, parts]
    return protocol.unpack(_cached(key, lambda: _in_blender(start + solution, render)))


def target(
    start: list[Action],
    solution: list[Action],
    counts: dict[str, int],
    viewpoints: Any,
    frame: int | None,
    polished: bool,
) -> Target:
    """The solution's scene, sorted into its parts."""
    survey = _in_blender(
        start + solution, lambda worker: worker.call("survey", timeout=_SECONDS, frame=frame)
    )
    return Target(Scene.from_survey(survey), counts, viewpoints, frame, polished)


def _cached(key: list[Any], make: Callable[[], bytes]) -> bytes:
    text = json.dumps(key)
    if (value := _cache.get(text)) is None:
        _cache.put(text, value := make())
    return value


def _in_blender(actions: list[Action], then: Callable[[Worker], T]) -> T:
    for _ in range(4):
        try:
            with _built(actions) as worker:
                return then(worker)
        except Interrupted:
            continue
        except Fault as fault:
            raise ServerError(f"The task's own code failed: {fault}") from fault
    raise ServerError("Blender was killed four times while it prepared the task.")


@contextmanager
def _built(actions: list[Action]) -> Iterator[Worker]:
    with Worker(sandbox=False) as worker:
        (worker.workspace / "exports").mkdir()
        for step, action in enumerate(actions):
            # Renders and exports take time, and add nothing to the scene.
            if action["name"] != "submit" and not action["arguments"]["code"].splitlines()[-1].startswith(
                "deliver_"
            ):
                request = {"name": "execute", "arguments": action["arguments"], "seed": [0, step]}
                if error := worker.call("edit", timeout=_SECONDS, observe=False, **request)[1]:
                    raise Fault("python", error)
        yield worker
