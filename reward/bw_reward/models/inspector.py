"""Agent-as-Judge: a model that measures the file with tools, and must cite what it measured."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from blender_server import Fault
from blender_server.errors import Interrupted
from blender_server.lazy import lazy
from bw_reward.assignment import Criterion
from bw_reward.evidence import Evidence
from bw_reward.files import hashes, list_files
from bw_reward.judge import Verdict
from bw_reward.models import content, probes, replies
from bw_reward.models.chat import Chat, Message
from bw_reward.models.endpoint import Endpoint
from bw_reward.profiles import PROFILES
from bw_reward.views.studio import Planner

MAX_CALLS_PER_TURN = 16

_INSPECT = f"""You inspect a Blender 4.2 file, and decide whether it meets each of a list of criteria.
Start from the measured facts, and use the tools for whatever they leave open. Find a part by its shape and place, and
take its name only as a hint. What does not show in a render does not count, keyframes count only if something changes,
and a picture on a flat card is not a model of what it shows. R pictures are the client's references.
A criterion passes only if every part of it is met; what you cannot confirm fails.
{content.DATA_RULE}
When you have finished, reply with one JSON object and nothing else, with one entry for each criterion:
{{"verdicts": [{{"id": "...", "evidence": "the values that you found, beside those asked for",
"sources": ["sizes", "M2"], "passed": true or false}}]}}
Every verdict must cite its sources: sections of the facts by name, and tool results by their labels."""


class Inspector:
    """One inspection.

    Attributes:
        results: Each tool call, by its label: the `tool`, its `arguments`, its `text`, and whether it `failed`.
    """

    def __init__(self, chat: Chat, endpoint: Endpoint, evidence: Evidence, planner: Planner | None) -> None:
        self.results: dict[str, dict[str, Any]] = {}
        self._chat = chat
        self._endpoint = endpoint
        self._evidence = evidence
        self._planner = planner
        self._side = PROFILES[evidence.profile].picture_side

    def decide(self, criteria: Sequence[Criterion], max_turns: int) -> list[Verdict]:
        """Lets the model use tools for up to `max_turns` turns, and then has it answer."""
        if not criteria:
            return []
        evidence = self._evidence
        facts = evidence.facts | {"files": content.inventory(evidence.delivered)}
        messages = content.conversation(
            _INSPECT,
            content.brief(evidence.task.brief),
            content.criteria(criteria),
            f"The client's files: {content.data([f'inputs/{name}' for name in evidence.task.inputs.files])}",
            f"Measured facts, in Blender units: {content.data(facts)}",
            pictures=content.labelled("R", evidence.references),
            side=self._side,
        )

        def read(reply: Message) -> Message | list[Verdict]:
            if "tool_calls" not in reply:
                return self._cited(replies.decisions(reply["content"], criteria), set(facts))
            if turn == max_turns:
                raise ValueError("there are no tool calls left, so give your verdicts")
            if len(reply["tool_calls"]) > MAX_CALLS_PER_TURN:
                raise ValueError(f"it calls more than {MAX_CALLS_PER_TURN} tools at once")
            return reply

        turn = 0
        while True:
            choice = {"tool_choice": "none"} if turn == max_turns else {}
            found = self._chat.ask(
                self._endpoint, "inspect", messages, read, tools=probes.schemas(), **choice
            )
            if isinstance(found, list):
                return found
            turn += 1
            messages += [found, *self._answer(found["tool_calls"], last=turn == max_turns)]

    def _cited(self, decisions: list[replies.Decision], sections: set[str]) -> list[Verdict]:
        known = sorted(sections) + [label for label, result in self.results.items() if not result["failed"]]
        for each in decisions:
            if not each.sources or not {s.lower() for s in each.sources} <= {k.lower() for k in known}:
                raise ValueError(f"the sources of {each.id} must be one or more of {', '.join(known)}")
        return [
            Verdict(d.id, d.passed, f"{d.evidence} [{', '.join(d.sources)}]", "inspector") for d in decisions
        ]

    def _answer(self, calls: list[dict[str, Any]], last: bool) -> list[Message]:
        messages: list[Message] = []
        pictures: content.Labelled = []
        for call in calls:
            label, function = f"M{len(self.results) + 1}", call["function"]
            name, arguments = str(function.get("name")), function.get("arguments") or "{}"
            text, shown, failed = self._run(name, arguments)
            self.results[label] = {"tool": name, "arguments": arguments, "text": text, "failed": failed}
            heading = f"{label} failed" if failed else label
            messages.append(
                {"role": "tool", "tool_call_id": call["id"], "content": f"{heading}: {content.data(text)}"}
            )
            pictures += [(f"{label}, picture {number}", each) for number, each in enumerate(shown, 1)]
        if pictures or last:
            note = "That was your last use of tools. Give your verdicts." if last else "The tools' pictures:"
            messages.append(content.user(note, pictures=pictures, side=self._side))
        return messages

    def _run(self, name: str, arguments: Any) -> tuple[str, list[Any], bool]:
        if name not in probes.PROBES:
            return f"The tools are {', '.join(probes.PROBES)}.", [], True
        try:
            form = probes.PROBES[name]
            probe = (
                form.model_validate_json(arguments)
                if isinstance(arguments, str)
                else form.model_validate(arguments)
            )
        except ValidationError as error:
            return replies.explain(error), [], True

        def run() -> tuple[str, list[Any], bool]:
            try:
                return *probe.run(self._evidence, self._planner), False
            except Interrupted:  # That says nothing about the work, so it must not colour a verdict.
                raise
            except Fault as fault:
                return fault.message, [], True

        # Code may print something new each time, which would make a resumed inspection a new one.
        return (
            self._chat.remember([self._files, name, probe.model_dump()], run) if probe.in_blender else run()
        )

    @lazy
    def _files(self) -> dict[str, str]:
        return hashes(list_files(self._evidence.submission))
