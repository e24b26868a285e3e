"""Any scene's geometry as solids with names, and which of them touch."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from blender_server.geometry.model import enclose
from blender_server.geometry.solid import Solid, near_pairs
from blender_server.lazy import lazy
from bw_reward.local.naming import words_of
from bw_reward.scene import Scene, SceneObject
from bw_reward.views.subject import Subject

MAX_TRIANGLES = 3_000_000
_MAX_INSTANCES = 500


@dataclass(frozen=True, eq=False)
class Thing:
    """One object, or one of its instances.

    Attributes:
        stem: The first word of its name, in lower case.
        stage: Whether it is a floor or a backdrop.
    """

    item: SceneObject
    solid: Solid
    stem: str
    stage: bool


class Things:
    """The things of a scene, which may have up to `MAX_TRIANGLES`.

    Attributes:
        size: The longest side of the subject.
        tolerance: The gap that still counts as contact.
    """

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        subject = Subject(scene)
        self.size = float(np.ptp(subject.box, axis=0).max())
        self.tolerance = max(0.004 * self.size, 1e-5)
        self.all: list[Thing] = []
        first = 0
        for item in scene.bodies:
            for part in item.parts:
                count, stem = len(part.matrices), next(iter(words_of(part.source or item.name)), "")
                stage = not subject.chosen[first : first + count].any()
                first += count
                apart = [replace(part, matrices=matrix[None]) for matrix in part.matrices[:_MAX_INSTANCES]]
                for each in apart if count <= _MAX_INSTANCES else [part]:
                    if solid := Solid.of([each]):
                        self.all.append(Thing(item, solid, stem, stage))

    @lazy
    def contacts(self) -> dict[Thing, list[Thing]]:
        """What each thing touches."""
        found: dict[Thing, list[Thing]] = {thing: [] for thing in self.all}
        for i, j in near_pairs(np.array([thing.solid.box for thing in self.all]), self.tolerance):
            if self.all[i].solid.touches(self.all[j].solid, self.tolerance):
                found[self.all[i]].append(self.all[j])
                found[self.all[j]].append(self.all[i])
        return found

    def groups(self, among: Sequence[Thing] | None = None) -> list[list[Thing]]:
        """Splits things into those that touch, directly or through each other."""
        left = dict.fromkeys(self.all if among is None else among)
        found = []
        while left:
            group = [left.popitem()[0]]
            for thing in group:
                group += [other for other in self.contacts[thing] if left.pop(other, False) is None]
            found.append(group)
        return found[::-1]

    def named_groups(self) -> list[list[Thing]]:
        """The groups of things that touch and have one stem."""
        by_stem: dict[str, list[Thing]] = {}
        for thing in self.all:
            by_stem.setdefault(thing.stem, []).append(thing)
        return [group for same in by_stem.values() for group in self.groups(same)]


def names(things: Iterable[Thing]) -> tuple[str, ...]:
    """Their objects' names, in order and once each."""
    return tuple(sorted({thing.item.name for thing in things}))


def listed(things: Iterable[Thing]) -> str:
    """Their names for a message."""
    shown = names(things)
    return ", ".join(map(repr, shown[:3])) + (f" and {len(shown) - 3} more" if len(shown) > 3 else "")


def box_of(things: Iterable[Thing]) -> np.ndarray:
    """The box around them."""
    return enclose([thing.solid.box for thing in things])


def sentence_with(pattern: str, text: str) -> str:
    """The first sentence of a text in which a pattern occurs, or an empty string."""
    return next((each for each in sentences(text) if re.search(pattern, each, re.IGNORECASE)), "")


def sentences(text: str) -> list[str]:
    """A text cut at full stops and line ends, in English or Chinese."""
    return [each.strip(" -*") for each in re.split(r"(?<=[.!?])\s+|(?<=[。！？])|\n", text) if each.strip()]
