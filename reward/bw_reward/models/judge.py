"""The judge that `judge="openai:MODEL"` names."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bw_reward.assignment import Assignment, Criterion
from bw_reward.evidence import Evidence
from bw_reward.judge import Judge, Judgement
from bw_reward.models.endpoint import Endpoint
from bw_reward.profiles import PROFILES


class OpenAIJudge(Judge):
    """The benchmark's two judges, and its view planner, on any OpenAI-style chat endpoint.

    Args:
        model: The vision judge, and the default of the other roles.
        base_url: The endpoint. `Endpoint` gives the defaults of this and the key.
        api_key: Its key.
        inspector: The model that decides `scene_summary` criteria with tools: a name, or an `Endpoint`.
        planner: The model that places the cameras under the paper profile.
        decides_all: Whether the models also decide criteria that have a program check.
        cache: If false, every question is asked anew, as for measuring a judge's consistency.
        max_turns: The most turns in which the inspector may call tools.
        **settings: `Endpoint`'s `options`, `timeout`, `retries` and `max_requests`.

    Attributes:
        roles: The endpoints of "vision", "inspector" and "planner".
    """

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        api_key: str | None = None,
        *,
        inspector: str | Endpoint | None = None,
        planner: str | Endpoint | None = None,
        decides_all: bool = False,
        cache: bool = True,
        max_turns: int = 40,
        **settings: Any,
    ) -> None:
        if max_turns < 0:
            raise ValueError(f"max_turns must be 0 or more, not {max_turns}.")
        vision = Endpoint(model, base_url, api_key, **settings)
        self.roles = {
            role: given if isinstance(given, Endpoint) else replace(vision, model=given or model)
            for role, given in (("vision", vision), ("inspector", inspector), ("planner", planner))
        }
        self.decides_all = decides_all
        self.cache = cache
        self.max_turns = max_turns

    @property
    def name(self) -> str:
        """`openai:MODEL`, with any role that has another model."""
        main = self.roles["vision"].model
        others = [f"{role}={each.model}" for role, each in self.roles.items() if each.model != main]
        return " ".join([f"openai:{main}", *others])

    @property
    def settings(self) -> dict[str, Any]:
        """Leaves out the address and the key, which may change while the models stay the same."""
        options = {role: dict(each.options) for role, each in self.roles.items() if each.options}
        return super().settings | {"max_turns": self.max_turns, "options": options}

    def count_calls(self, task: Assignment, guided: bool) -> tuple[int, int]:
        """The inspector and the planner take more calls the more they try."""
        from bw_reward.models.planner import CORRECTIONS

        asked = {c.evidence_type == "scene_summary" for c in task.criteria if self.decides_all or not c.check}
        least = 2 + bool(task.inputs.references or task.inputs.judge_only) + len(asked) + guided
        return least, least + self.max_turns * (True in asked) + CORRECTIONS * guided

    def accept(self, task: Assignment) -> None:
        """Refuses to start without an endpoint."""
        for endpoint in self.roles.values():
            endpoint.key()

    def judge(self, evidence: Evidence, criteria: Sequence[Criterion]) -> Judgement:
        """Inspects the file and describes the references while the views render, then scores the pictures."""
        from concurrent.futures import ThreadPoolExecutor

        from bw_reward.models.chat import Chat
        from bw_reward.models.inspector import Inspector
        from bw_reward.models.planner import guide
        from bw_reward.models.vision import Vision

        began = time.perf_counter()
        chat = Chat(evidence.store, self.cache)
        planner = partial(guide, chat, self.roles["planner"]) if PROFILES[evidence.profile].guided else None
        vision = Vision(chat, self.roles["vision"], evidence)
        inspector = Inspector(chat, self.roles["inspector"], evidence, planner)
        measured = [each for each in criteria if each.evidence_type == "scene_summary"]
        with ThreadPoolExecutor(3) as pool:
            inspected = pool.submit(inspector.decide, measured, self.max_turns)
            wanted = pool.submit(vision.describe_references)
            views = evidence.views(planner)
            seen = vision.describe_work(views)
            briefing = vision.briefing(views, seen, wanted.result())
            decided = pool.submit(
                vision.decide, briefing, [each for each in criteria if each not in measured]
            )
            ratings = vision.rate(briefing)
            verdicts = [*decided.result(), *inspected.result()]
        paid = [call for call in chat.calls if not call["cached"]]
        details = {
            "seconds": round(time.perf_counter() - began, 3),
            "requests": sum(len(call["replies"]) for call in paid),
            **{name: sum(call[name] for call in paid) for name in ("prompt_tokens", "completion_tokens")},
            "planner": evidence.studio.settle(),
            "views": [{"name": v.camera.name, "device": v.device, "seconds": v.seconds} for v in views],
            "description": seen,
            "reference_description": wanted.result(),
            "measurements": inspector.results,
            "calls": sorted(chat.calls, key=lambda call: call["step"]),
        }
        return Judgement(verdicts, ratings, details)
