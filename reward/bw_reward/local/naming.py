"""Which part an object's name nominates it for."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

from bw_reward.scene import Scene, SceneObject

_PLACES = ("front", "back", "rear", "left", "right", "mid", "middle")


@lru_cache(maxsize=65_536)
def part_named(name: str, parts: tuple[str, ...]) -> str | None:
    """The longest of `parts` that a name begins with: "leg", "Legs", "Leg.001" and "LegFront" name `Leg`."""
    words = words_of(name)
    matching = [part for part in parts if _begins(words, words_of(part))]
    return max(matching, key=len, default=None)


def nominated(scene: Scene, item: SceneObject, source: str, parts: tuple[str, ...]) -> str | None:
    """The part for geometry that `item` draws, being an instance of the object `source` if that is given.

    An object without a part's name takes that of the empty that groups it.
    """
    groups = takewhile(lambda parent: parent.type == "EMPTY", scene.ancestors(item))
    names = [source, item.name, *(parent.name for parent in groups)]
    return next((part for name in names if (part := part_named(name, parts))), None)


def is_plain(name: str, part: str) -> bool:
    """Whether a name says no more than which piece of the part it is: "Leg.001", but not "Leg_Stretcher"."""
    rest = words_of(name)[len(words_of(part)) :]
    return bool(part_named(name, (part,))) and all(len(w) < 3 or w.isdigit() or w in _PLACES for w in rest)


def words_of(name: str) -> list[str]:
    """The words of a name in lower case, however they are joined."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]", name)]


def _begins(words: Sequence[str], part: Sequence[str]) -> bool:
    """Whether the first words spell the part or its plural, wherever they are split."""
    whole = "".join(part)
    forms = (whole, f"{whole}s", f"{whole}es", re.sub("y$", "ies", re.sub("f$", "ves", whole)))
    return any("".join(words[:count]) in forms for count in range(1, len(words) + 1))
