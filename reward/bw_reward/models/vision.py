"""VLM-as-Judge: a blind description, the criteria that pictures decide, and the eight ratings."""

from collections.abc import Sequence

from bw_reward.assignment import Criterion
from bw_reward.delivered import Picture
from bw_reward.evidence import Evidence
from bw_reward.judge import Rating, Verdict
from bw_reward.models import content, replies
from bw_reward.models.chat import Chat, Message
from bw_reward.models.endpoint import Endpoint
from bw_reward.profiles import PROFILES
from bw_reward.views.studio import RenderedView

_DESCRIBE = f"""You describe pictures for someone who cannot see them. You are not told what they are meant to show.
List the things in them, with number, shape, colour, material and place. Call each thing what it looks like: a bare
box is a box, even where you can guess what it stands for. Say what floats, pierces something else, is flat like a
card or is too dark to make out, and what changes between the frames of a video. Use at most 300 words.
{content.DATA_RULE}"""

_EVIDENCE = f"""Each picture follows its label. R pictures are the client's references, not the work.
A pictures are our own renders of the submitted scene: they settle geometry, layout and what exists.
B pictures are the author's finished images: on framing, focus, noise and finish they outrank A, but they cannot show
that something exists which A contradicts. C pictures are frames of the delivered videos, in order.
Our renders may be small, denoised or cut open, and that is no fault of the work.
A viewer who had not read the brief has described the pictures. What that viewer took for a plain box or a blob has not
been modelled recognisably. The measurements are a program's: trust them on gaps, motion and flatness. A picture on a
flat card is not a model of what it shows. The brief says what was wanted, never what was made.
{content.DATA_RULE}"""

_DECIDE = f"""You decide whether a 3D scene meets each of a list of criteria, from pictures.
{_EVIDENCE}
A criterion passes only if every part of it is met. One clear view is enough; what you cannot confirm fails.
Reply with one JSON object and nothing else, with one entry for each criterion:
{{"verdicts": [{{"id": "...", "evidence": "what you saw", "sources": ["A1"], "passed": true or false}}]}}"""

_RATE = f"""You rate a 3D scene against its brief on eight dimensions.
{_EVIDENCE}
scene_fidelity: is it, at a glance, the scene that was asked for?
physics: is everything supported, joined and of real thickness, with nothing passing through anything else?
style_color: does each object have its own telling outline, and the right colours?
realism: are the pictures clean and convincing, in the style that the brief calls for?
layout_spatial: do places, directions and spacing follow the brief and the references?
proportion_scale: are sizes right, against each other and the setting?
lighting_material: do light, shadow and surfaces suit the subject? A matte surface is no defect.
completeness: is all that was asked for there, in about the right numbers?
Give whole numbers: 1-2 absent or unreadable, 3-4 badly wrong, 5-6 passable with obvious defects, 7-8 mostly right,
9-10 all but exact. Use the whole scale, and rate each dimension by itself.
Reply with one JSON object and nothing else, with one entry for each dimension:
{{"ratings": [{{"id": "scene_fidelity", "reason": "what you saw", "score": 1 to 10}}]}}"""


class Vision:
    """One model's look at one submission."""

    def __init__(self, chat: Chat, endpoint: Endpoint, evidence: Evidence) -> None:
        self._chat = chat
        self._endpoint = endpoint
        self._evidence = evidence
        self._side = PROFILES[evidence.profile].picture_side
        self._references = evidence.references

    def describe_references(self) -> str:
        """What the references show, without the brief. Empty where there are none."""
        pictures = content.labelled("R", self._references, named=False)
        return self._describe("describe_references", pictures) if pictures else ""

    def describe_work(self, views: list[RenderedView]) -> str:
        """What the work shows, without the brief, the criteria or any name."""
        return self._describe("describe", self._work(views, named=False))

    def briefing(self, views: list[RenderedView], seen: str, wanted: str) -> Message:
        """The message that both scoring calls start with."""
        evidence = self._evidence
        measured = {name: evidence.facts[name] for name in ("contacts", "flatness", "motion")}
        return content.user(
            content.brief(evidence.task.brief),
            wanted and f"The viewer on the references: {content.data(wanted)}",
            f"The viewer on the work: {content.data(seen)}",
            f"Measurements: {content.data(measured)}",
            f"Delivered files: {content.data(content.inventory(evidence.delivered))}",
            pictures=content.labelled("R", self._references) + self._work(views, named=True),
            side=self._side,
        )

    def decide(self, briefing: Message, criteria: Sequence[Criterion]) -> list[Verdict]:
        """Decides all the given criteria in one call."""
        if not criteria:
            return []
        asked = briefing | {
            "content": briefing["content"] + content.user(content.criteria(criteria))["content"]
        }
        messages = [{"role": "system", "content": _DECIDE}, asked]
        found = self._chat.ask_json(
            self._endpoint, "criteria", messages, lambda t: replies.decisions(t, criteria)
        )
        return [Verdict(each.id, each.passed, each.evidence, "vision") for each in found]

    def rate(self, briefing: Message) -> dict[str, Rating]:
        """Rates the eight dimensions."""
        messages = [{"role": "system", "content": _RATE}, briefing]
        found = self._chat.ask_json(self._endpoint, "ratings", messages, replies.ratings)
        return {each.id: Rating(each.score, each.reason) for each in found}

    def _work(self, views: list[RenderedView], named: bool) -> content.Labelled:
        delivered = self._evidence.delivered
        ours = [Picture(view.camera.name, view.picture) for view in views]
        groups = {"A": ours, "B": delivered.images, "C": delivered.frames}
        return [
            each for group, pictures in groups.items() for each in content.labelled(group, pictures, named)
        ]

    def _describe(self, step: str, pictures: content.Labelled) -> str:
        def read(reply: Message) -> str:
            if not (text := replies.answer_of(reply["content"])):
                raise ValueError("it is empty")
            return text[:8000]

        messages = content.conversation(
            _DESCRIBE, "Describe these pictures.", pictures=pictures, side=self._side
        )
        return self._chat.ask(self._endpoint, step, messages, read)
