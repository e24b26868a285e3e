"""What a model adds: the defects that cannot be measured."""

import json
from typing import Literal

from pydantic import BaseModel, Field

from bw_gym.analysis.defect import Defect
from bw_gym.trajectories import Trajectory
from bw_reward import Evidence, files
from bw_reward.models import content, replies
from bw_reward.models.chat import Chat
from bw_reward.models.endpoint import Endpoint

_INSTRUCTIONS = """You look for two kinds of fault in the record of an agent that built a 3D scene.

malformed_anatomy: a person or an animal in the pictures has missing, extra, fused or twisted limbs, or \
proportions that the brief does not call for. A simple or stylised figure is not a fault.
strayed_self_check: the agent verified its work against something other than what the brief says, for example \
by measuring two parts together where the brief gives the size of one, and so missed or approved an error.

Report only what the record shows. Answer with one JSON object:
{"findings": [{"kind": "malformed_anatomy" or "strayed_self_check", "step": the step at which it happened or \
null, "message": one or two sentences, "quote": the words of the brief that it goes against or ""}]}
An empty list is a good answer."""

_STEP_CHARS = 3000
_RECORD_CHARS = 120_000


class _Finding(BaseModel):
    kind: Literal["malformed_anatomy", "strayed_self_check"]
    step: int | None = None
    message: str = Field(min_length=1)
    quote: str = ""


class _Findings(BaseModel):
    findings: list[_Finding]


def review(trajectory: Trajectory, evidence: Evidence, endpoint: Endpoint) -> list[Defect]:
    """Shows a model the brief, the steps and the eight views. Its reply is cached with the evidence.

    Raises:
        JudgeError: If the model gives no valid answer.
    """
    room = min(_STEP_CHARS, _RECORD_CHARS // (2 * max(len(trajectory.actions), 1)))
    steps = [
        {
            "step": each.index,
            "tool": each.tool,
            "arguments": _ends(json.dumps(each.arguments, ensure_ascii=False), room),
            "result": _ends(each.result, room),
        }
        for each in trajectory.actions
    ]
    specs = {
        name: text[:_STEP_CHARS]
        for name, file in evidence.task.inputs.files.items()
        if name.endswith((".md", ".txt", ".yaml", ".json")) and (text := files.read_text(file))
    }
    record = content.brief(trajectory.about.brief), content.data({"spec_files": specs, "steps": steps})
    pictures = [(f"View {number}", view.picture) for number, view in enumerate(evidence.views(), 1)]

    def read(text: str) -> list[_Finding]:
        found = replies.parse(text, _Findings).findings
        if any(each.step not in (None, *(step["step"] for step in steps)) for each in found):
            raise ValueError("a finding names a step that the record does not have")
        return found

    messages = content.conversation(
        f"{_INSTRUCTIONS}\n\n{content.DATA_RULE}", *record, pictures=pictures, side=512
    )
    found = Chat(evidence.store).ask_json(endpoint, "review", messages, read)
    return [Defect(each.kind, each.message, (), each.quote, each.step, endpoint.model) for each in found]


def _ends(text: str, room: int) -> str:
    """Checks come at the end of a script, so a long one keeps more of that."""
    return text if len(text) <= room else f"{text[: room // 3]} [...] {text[-2 * room // 3 :]}"
