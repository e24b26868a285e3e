"""One problem for a policy to solve."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bw_reward import Assignment

Action = dict[str, Any]
Mode = Literal["reconstruct", "modify", "design"]
Modality = Literal["text", "image", "video"]

MAX_BRIEF_CHARS = 65_536

CATEGORIES = (
    "Architecture & Interiors",
    "Art & Animation",
    "Products & Manufacturing",
    "Characters & Animals",
    "Nature & Landscapes",
    "Rendering & Simulation",
    "Vehicles & Machinery",
    "Procedural & Game Assets",
    "Science & Visualization",
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Task(Assignment):
    """A brief with its inputs and hidden criteria. Only `brief` and the inputs ever reach the policy.

    Attributes:
        category: One of `CATEGORIES`, where it is known.
        modality: The richest kind of reference that it has.
        max_steps: The env's default for this task.
        step_timeout: The env's default for this task, in seconds.
        auto_submit: Whether the scene is submitted at `max_steps`. If not, what lies in `exports/` is judged.
        numbers: Numbers that the brief states, by name, for policies that read no text.
        solution: Actions that solve it, ending in `submit`.
        alternatives: Other valid solutions, built differently.
        flawed: Solutions that each have one defect.
        breaks: The id of the criterion that each of `flawed` fails.
    """

    category: str = ""
    mode: Mode = "design"
    modality: Modality = "text"
    max_steps: int = 50
    step_timeout: float = 120.0
    auto_submit: bool = True
    numbers: Mapping[str, float] = field(default_factory=dict)
    solution: list[Action] = field(default_factory=list, repr=False)
    alternatives: Mapping[str, list[Action]] = field(default_factory=dict, repr=False)
    flawed: Mapping[str, list[Action]] = field(default_factory=dict, repr=False)
    breaks: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.brief.strip() or len(self.brief) > MAX_BRIEF_CHARS:
            raise ValueError(f"Task {self.name}: the brief must have 1 to {MAX_BRIEF_CHARS} characters")
