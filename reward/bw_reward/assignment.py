"""What a judge knows of a task: the brief, the inputs, the criteria and any hidden target."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from blender_server.lazy import lazy
from bw_reward.score import DIMENSIONS, WEIGHTS

if TYPE_CHECKING:
    from bw_reward.local.work import Target, Work


@dataclass(frozen=True)
class Finding:
    """The outcome of a program check.

    Attributes:
        passed: Whether the criterion is met.
        evidence: What was measured, beside what was asked for.
        closeness: From 0 for absent or far off to 1 for met. The local ratings are built from it.
    """

    passed: bool
    evidence: str
    closeness: float


@dataclass(frozen=True)
class Criterion:
    """One binary requirement.

    Attributes:
        id: Unique within its task.
        text: What must hold.
        weight: 3 (major), 2 (secondary) or 1 (detail).
        evidence_type: `scene_summary` goes to the inspecting agent, the others to the vision judge.
        source: The sentence of the brief or spec that it comes from, or the name of the reference.
        check: A program that decides it, if there is one.
        dimension: The local rating that the check's closeness counts towards.
        keeps: Whether it asks to leave something as it was, in a modification.
    """

    id: str
    text: str
    weight: int = 3
    evidence_type: Literal["scene_summary", "render", "either"] = "scene_summary"
    pass_condition: str = ""
    fail_condition: str = ""
    source: str = ""
    check: Callable[["Work"], Finding] | None = field(default=None, compare=False, repr=False)
    dimension: str | None = None
    keeps: bool = False

    def to_dict(self) -> dict[str, Any]:
        """All of it but the check, as JSON data."""
        return {name: value for name, value in vars(self).items() if name != "check"}

    def __post_init__(self) -> None:
        if self.weight not in WEIGHTS.values():
            raise ValueError(f"Criterion {self.id}: the weight must be 3, 2 or 1, not {self.weight!r}")
        if self.dimension not in (None, *DIMENSIONS):
            raise ValueError(f"Criterion {self.id}: {self.dimension!r} is not one of {', '.join(DIMENSIONS)}")


@dataclass(frozen=True)
class Inputs:
    """The files of a task. The policy finds them in its workspace, under `inputs/`.

    Attributes:
        files: Each file's bytes or path, by its name below `inputs/`.
        references: The names of those that are reference images or videos.
        start: The name of a `.blend` among them that the episode starts from.
        judge_only: Reference images that the judge sees instead of `references`, and the policy never.
    """

    files: Mapping[str, bytes | Path] = field(default_factory=dict)
    references: tuple[str, ...] = ()
    start: str | None = None
    judge_only: Mapping[str, bytes | Path] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Assignment:
    """The part of a task that judging needs.

    Attributes:
        load_inputs: Returns the inputs, which may first have to be rendered.
        load_target: Returns the hidden target, for tasks that the local judge can score.
    """

    name: str
    brief: str
    criteria: tuple[Criterion, ...] = field(repr=False)
    load_inputs: Callable[[], Inputs] = field(default=Inputs, repr=False)
    load_target: Callable[[], "Target"] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        ids = [criterion.id for criterion in self.criteria]
        if not ids or len(set(ids)) != len(ids):
            raise ValueError(f"Task {self.name}: it needs criteria, each with an id of its own; got {ids}")

    @lazy
    def inputs(self) -> Inputs:
        """The task's files."""
        return self.load_inputs()
