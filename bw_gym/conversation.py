"""An episode's messages, kept within a model's context."""

import json
from dataclasses import dataclass, field

from bw_gym import chat
from bw_gym.chat import Message, Picture
from bw_gym.narrator import describe_scene

_PICTURE_TOKENS = 1000
_RECENT_PICTURES = 4
_MAX_PICTURES = 16


@dataclass
class _Turn:
    """A reply with what answered it, and the scene as it was before."""

    scene: str
    messages: list[Message]
    pictures: list[Picture] = field(default_factory=list)


class Conversation:
    """The instructions and the task, which always stay, and as many of the latest turns as fit.

    Only the latest pictures are kept. Where early turns are dropped, the scene as they left it stands in for
    them, so that the later changes still add up.

    Args:
        instructions: The system message.
        task: The first user message.
        references: Its pictures that always stay.
        first_frame: Its pictures that are shown only once.
        budget: The tokens that the messages may take. Two bytes count as one, and a picture as 1,000.
    """

    def __init__(
        self, instructions: str, task: str, references: list[Picture], first_frame: list[Picture], budget: int
    ) -> None:
        self._system = {"role": "system", "content": instructions}
        self._task = task
        self._references = references
        self._first_frame = first_frame
        self._budget = budget
        self._turns: list[_Turn] = []
        self._dropped = 0

    def add_reply(self, message: Message, scene: str) -> None:
        """Begins a turn with the model's message. `scene` is the JSON of the scene that it saw."""
        self._turns.append(_Turn(scene, [message]))

    def add_answer(self, message: Message, pictures: list[Picture]) -> None:
        """Adds a tool's result, or a reminder, to the latest turn."""
        *earlier, turn = self._turns
        turn.messages.append(message)
        turn.pictures = (turn.pictures + pictures)[-_MAX_PICTURES:]
        shown = len(turn.pictures)
        for each in reversed(earlier):
            shown += len(each.pictures)
            if shown > _RECENT_PICTURES:
                each.pictures = []

    def messages(self) -> list[Message]:
        """What to send."""
        if self._tokens() > self._budget:
            self._drop_to(self._budget * 2 // 3)  # Seldom and by much, so that prompt caches mostly hold.
        task = self._task
        if self._dropped:
            task += f"\n\n[Your first {self._dropped} replies are left out. After them the scene was:]\n"
            task += describe_scene(self._turns[0].scene)
        messages = [self._system, _user(task, self._references + ([] if self._turns else self._first_frame))]
        for turn in self._turns:
            messages += turn.messages
            if turn.pictures:  # A tool's own message cannot hold them.
                messages.append(_user("Pictures from these calls:", turn.pictures))
        return messages

    def shrink(self) -> bool:
        """Halves the budget after a server has refused the length, and tells whether that leaves anything out."""
        before = self._tokens()
        self._budget = before // 2
        self._drop_to(self._budget)
        return self._tokens() < before

    def _drop_to(self, tokens: int) -> None:
        while len(self._turns) > 1 and self._tokens() > tokens:
            del self._turns[0]
            self._dropped += 1
        while self._turns and len(self._turns[0].pictures) > 1 and self._tokens() > self._budget:
            del self._turns[0].pictures[0]

    def _tokens(self) -> int:
        texts = [self._system, self._task, *(turn.messages for turn in self._turns)]
        scene = describe_scene(self._turns[0].scene) if self._dropped else ""
        pictures = len(self._references) + sum(len(turn.pictures) for turn in self._turns)
        size = len((json.dumps(texts, ensure_ascii=False) + scene).encode(errors="replace"))
        return size // 2 + pictures * _PICTURE_TOKENS


def _user(text: str, pictures: list[Picture]) -> Message:
    return {"role": "user", "content": chat.parts(text, pictures) if pictures else text}
