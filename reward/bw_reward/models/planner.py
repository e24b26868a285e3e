"""The model-guided planner. All that it can hand back is cameras, so it cannot change the scene."""

import re
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from blender_server.geometry.view import look_at
from bw_reward.evidence import Evidence
from bw_reward.models import content, replies
from bw_reward.models.chat import Chat
from bw_reward.models.endpoint import Endpoint
from bw_reward.profiles import PROFILES, VIEW_COUNT
from bw_reward.views.camera import AUTHOR, Camera, alike
from bw_reward.views.studio import PREVIEW_SIDE
from bw_reward.views.subject import Subject

CORRECTIONS = 2

_Point = Annotated[list[Annotated[float, Field(ge=-1e9, le=1e9)]], Field(min_length=3, max_length=3)]

_PLAN = f"""You place the {VIEW_COUNT} cameras from which a 3D scene will be judged. You do not judge it.
You are shown previews of a first plan. Move those that are blocked, repeat another or miss what matters. Together the
views should show the whole subject from different sides, with two or more close-ups on what the criteria ask about.
Show defects as readily as merits. The view named {AUTHOR} stays. Z is up, and pictures are square. `clip_start` cuts
away what is nearer than that distance, such as a wall. A view that you place may be corrected {CORRECTIONS} times.
{content.DATA_RULE}
Reply with one JSON object and nothing else. List only the views to move, and none when you are content:
{{"moves": [{{"view": 2, "name": "detail_hinge", "eye": [x, y, z], "target": [x, y, z], "lens_mm": 50,
"clip_start": 0}}]}}"""


class _Move(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    view: int = Field(ge=1, le=VIEW_COUNT)
    name: str = "view"
    eye: _Point
    target: _Point
    lens_mm: float = Field(50, ge=8, le=600)
    clip_start: float = Field(0, ge=0, le=1e9)


class _Moves(BaseModel):
    moves: list[_Move] = Field(max_length=VIEW_COUNT)


def guide(chat: Chat, endpoint: Endpoint, evidence: Evidence, planned: list[Camera]) -> list[Camera]:
    """Lets a model move the geometric plan's cameras. A move that loses the subject or repeats a view is refused."""
    cameras, everything = list(planned), range(len(planned))

    def previews(numbers: list[int] | range) -> content.Labelled:
        return [(_label(n, cameras[n]), evidence.studio.preview(cameras[n])) for n in numbers]

    messages = content.conversation(
        _PLAN,
        content.brief(evidence.task.brief),
        content.criteria(evidence.task.criteria),
        f"Where things are: {content.data(evidence.facts['sizes'])}",
        pictures=content.labelled("Reference R", evidence.references) + previews(everything),
        side=PROFILES[evidence.profile].picture_side,
    )
    for tries_left in range(CORRECTIONS, -1, -1):
        answer = chat.ask_json(endpoint, "plan", messages, lambda text: replies.parse(text, _Moves))
        refusals = {move.view - 1: _apply(evidence.subject, cameras, move) for move in answer.moves}
        if not answer.moves or not tries_left:
            break
        notes = [f"View {n + 1} was not moved: {why}." for n, why in refusals.items() if why]
        shown = previews([n for n, why in refusals.items() if not why])
        messages += [
            {"role": "assistant", "content": answer.model_dump_json()},
            content.user(*notes, f"Corrections left: {tries_left}.", pictures=shown, side=PREVIEW_SIDE),
        ]
    return cameras


def _apply(subject: Subject, cameras: list[Camera], move: _Move) -> str | None:
    """Makes a move, or returns why not."""
    number, distance = move.view - 1, float(np.linalg.norm(np.subtract(move.eye, move.target)))
    if cameras[number].name == AUTHOR:
        return "it is the author's camera"
    if distance < 1e-6:
        return "its eye is at its target"
    near = max(move.clip_start, distance / 500)
    far = near + 1e4 * max(distance, subject.radius)
    view = look_at(move.eye, move.target, half_width=18 / move.lens_mm, near=near, far=far)
    if not subject.shows(look := subject.look(view)):
        return "the subject would not be in it"
    if any(alike(view, other.view, look.distance) for n, other in enumerate(cameras) if n != number):
        return "it would repeat another view"
    # The name becomes a file's, and the number in front keeps it apart from all others.
    cameras[number] = Camera(f"{move.view}_{re.sub('[^a-z0-9]+', '_', move.name.lower())[:32]}", view)
    return None


def _label(number: int, camera: Camera) -> str:
    eye, ahead = (
        camera.view.matrix[:3, 3].round(3).tolist(),
        (0.0 - camera.view.matrix[:3, 2]).round(2).tolist(),
    )
    return f"View {number + 1}, {camera.name}: eye {eye}, looking along {ahead}"
