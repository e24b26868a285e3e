"""The form that a family fills in: a brief, criteria that quote it, a plan, and flawed plans."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Literal

from bw_envs.checks.core import Check
from bw_envs.plan import Plan, Triple, piece_counts, to_actions
from bw_envs.task import Action, Modality, Mode, Task
from bw_reward import Criterion, Inputs
from bw_reward.local.work import MAX_TRIANGLES

if TYPE_CHECKING:
    from bw_reward.local.work import Target

MAJOR, SECONDARY, DETAIL = 3, 2, 1

Reference = Literal["photo", "drawing", "video"]
REFERENCE_FILES: dict[Reference, tuple[str, ...]] = {
    "photo": ("photo.png",),
    "drawing": ("front.png", "side.png"),
    "video": ("motion.mp4",),
}


@dataclass
class Draft:
    """One variant of a family, while it is being drawn.

    Attributes:
        random: The only source of chance that a family may use.
        chinese: Whether this variant's brief is in Chinese.
        plan: The solution.
        start: The scene that a modification starts from.
        alternative: The plan of the other solution, if it is not `plan`. Either is built `otherwise`.
        counts: How many pieces each part has, where the shapes do not tell; 0 for one that is not checked.
        files: Spec files, by name.
        references: What is rendered from the solution for the policy to see.
        viewpoints: Places from which an interior is seen.
        frame: The frame at which an animated scene is measured.
        polished: False for a blockout, of which no light and no eased edges are expected.
        numbers: Numbers that the brief states, for policies that read no text.
    """

    random: random.Random
    chinese: bool
    category: str = ""
    mode: Mode = "design"
    plan: Plan = field(default_factory=list)
    start: Plan = field(default_factory=list)
    alternative: Plan | None = None
    counts: dict[str, int] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    references: tuple[Reference, ...] = ()
    viewpoints: tuple[Triple, ...] = ()
    frame: int | None = None
    polished: bool = True
    numbers: dict[str, float] = field(default_factory=dict)
    sentences: list[str] = field(default_factory=list)
    criteria: list[Criterion] = field(default_factory=list)
    checks: dict[str, Check] = field(default_factory=dict)
    flaws: dict[str, tuple[str, Plan]] = field(default_factory=dict)

    def text(self, english: str | Sequence[str], chinese: str | Sequence[str] = "") -> str:
        """The wording in this variant's language; one of them where several are given."""
        wordings = chinese if self.chinese and chinese else english
        return wordings if isinstance(wordings, str) else self.random.choice(wordings)

    def say(self, english: str | Sequence[str], chinese: str | Sequence[str] = "") -> str:
        """Adds a sentence to the brief, and returns it for a criterion to quote."""
        self.sentences.append(self.text(english, chinese))
        return self.sentences[-1]

    def millimetres(self, low: int, high: int, step: int = 10) -> float:
        """A length in metres that is a round number of millimetres, the ends included."""
        return self.random.randrange(low, high + 1, step) / 1000

    def require(self, name: str, weight: int, source: str, check: Check, keeps: bool = False) -> None:
        """Adds a criterion. `source` is the sentence that asks for it, or the name of the reference."""
        self.checks[name] = check
        self.criteria.append(
            Criterion(
                name,
                check.claim,
                weight,
                pass_condition=check.claim,
                fail_condition="This does not hold, or the parts are missing or cannot be seen in a render.",
                source=source,
                check=check.run,
                dimension=check.dimension,
                keeps=keeps,
            )
        )

    def flaw(self, name: str, breaks: str, plan: Plan) -> None:
        """Adds a flawed solution, which must fail the criterion `breaks`."""
        self.flaws[name] = breaks, plan

    @property
    def parts(self) -> dict[str, int]:
        """The parts that are checked, with their numbers of pieces."""
        counts = piece_counts(self.start + self.plan) | self.counts
        return {part: count for part, count in counts.items() if count}


def draw_variant(name: str, draw: Callable[[Draft], None], variant: int) -> Draft:
    """Runs a family's `draw`. About one variant in four is in Chinese."""
    chance = random.Random(f"{name} {variant}")
    draft = Draft(chance, chinese=chance.random() < 0.25)
    draw(draft)
    return draft


def from_draft(name: str, draw: Callable[[Draft], None]) -> Callable[[int], Task]:
    """Turns a function that fills in a `Draft` into one that makes tasks, for `register_family`."""
    return lambda variant: _task(name, draw_variant(name, draw, variant))


class _Plays(Mapping[str, list[Action]]):
    """Plans by name, written out as actions only when asked for: a reset needs none of them."""

    def __init__(self, plans: dict[str, Plan], otherwise: bool = False) -> None:
        self._plans, self._otherwise = plans, otherwise

    def __getitem__(self, name: str) -> list[Action]:
        return to_actions(self._plans[name], self._otherwise)

    def __iter__(self) -> Iterator[str]:
        return iter(self._plans)

    def __len__(self) -> int:
        return len(self._plans)


def _task(name: str, draft: Draft) -> Task:
    from bw_envs import workshop

    solution = to_actions(draft.plan)
    start = to_actions(draft.start) if draft.start else []

    @cache
    def load_inputs() -> Inputs:
        files: dict[str, bytes] = {name: text.encode() for name, text in draft.files.items()}
        references = tuple(file for kind in draft.references for file in REFERENCE_FILES[kind])
        if start:
            files["start.blend"] = workshop.start_file(start)
        if references:
            files |= workshop.references(start, solution, references, tuple(draft.parts))
        return Inputs(files, references, "start.blend" if start else None)

    @cache
    def load_target() -> "Target":
        return workshop.target(start, solution, draft.parts, draft.viewpoints, draft.frame, draft.polished)

    modality: Modality = "video" if "video" in draft.references else "image" if draft.references else "text"
    return Task(
        name=name,
        brief=("" if draft.chinese else " ").join(draft.sentences) + "\n\n" + _conventions(draft),
        criteria=tuple(draft.criteria),
        load_inputs=load_inputs,
        load_target=load_target,
        category=draft.category,
        mode=draft.mode,
        modality=modality,
        numbers=draft.numbers,
        solution=solution,
        alternatives=_Plays({"unapplied_and_parented": draft.alternative or draft.plan}, otherwise=True),
        flawed=_Plays({flaw: plan for flaw, (_, plan) in draft.flaws.items()}),
        breaks={flaw: breaks for flaw, (breaks, _) in draft.flaws.items()},
    )


def _conventions(draft: Draft) -> str:
    names, millions = ", ".join(draft.parts), MAX_TRIANGLES // 10**6
    edges = draft.text(" Ease hard edges that can be seen.", "可见的硬边请倒角。") if draft.polished else ""
    return draft.text(
        "House rules: one Blender unit is one metre, Z is up, the ground is at Z = 0 and the front faces -Y. "
        f"Begin each object's name with the part that it belongs to ({names}), and give anything else another "
        f"name. Only what a render shows counts. Stay under {millions} million triangles.{edges}",
        "制作规范：1 个 Blender 单位为 1 米，Z 轴向上，地面位于 Z = 0，正面朝向 -Y。"
        f"每个物体的名称须以其所属部件开头（{names}），其他物体请另行命名。"
        f"只有渲染可见的内容才计入验收。三角面总数不得超过 {millions * 100} 万。{edges}",
    )


def mm(metres: float) -> str:
    """A length for a brief, as in "150 mm"."""
    return f"{round(metres * 1000)} mm"
