"""Groups a scene's geometry into pieces by the parts that it is named for."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from blender_server.geometry import proximity
from blender_server.geometry.solid import Solid, clusters, islands, near_pairs
from blender_server.lazy import lazy
from bw_reward.local.naming import is_plain, nominated
from bw_reward.local.piece import Piece
from bw_reward.local.surroundings import Surroundings
from bw_reward.scene import SceneObject

MAX_SHELLS = 4_000


@dataclass(frozen=True)
class _Shell:
    solid: Solid
    item: SceneObject
    instance: tuple[str, int, int]
    mesh: Hashable
    plain: bool


class Sorted:
    """A scene whose geometry is grouped by the parts that it is named for.

    Args:
        surroundings: The scene, and from where it is seen.
        parts: The names of the parts.
    """

    def __init__(self, surroundings: Surroundings, parts: tuple[str, ...]) -> None:
        self.surroundings = surroundings
        self.scene = surroundings.scene
        self.parts = parts

    def groupings(self, part: str, wanted: int | None = None, plain: bool = False) -> Iterator[list[Piece]]:
        """The ways to count a part's pieces: what touches is one, each object, each shell.

        Last comes what nearly touches, but only if that gives the `wanted` number. With `plain`, only
        plainly named objects count, and nothing is yielded if that is all of them.
        """
        shells = [shell for shell in self._shells[part] if shell.plain or not plain]
        if not shells or (plain and len(shells) == len(self._shells[part])) or len(shells) > MAX_SHELLS:
            return
        solids = [shell.solid for shell in shells]
        boxes = np.array([solid.box for solid in solids])
        usual = float(np.median((boxes[:, 1] - boxes[:, 0]).max(axis=1)))
        touching = clusters(solids, 0.01 * usual)

        def split(keys: Sequence[Any]) -> list[list[int]]:
            # Pieces that are apart stay apart, and pieces at one place stay one.
            groups: dict[Any, list[int]] = {}
            for number, cluster in enumerate(touching):
                for index in cluster:
                    groups.setdefault((number, keys[index]), []).append(index)
            return _merge_coincident(list(groups.values()), boxes)

        tried = []
        for way in (
            lambda: touching,
            lambda: split([shell.instance for shell in shells]),
            lambda: split(range(len(shells))),
            lambda: loose if len(loose := clusters(solids, 0.25 * usual)) == wanted else touching,
        ):
            if (groups := sorted(way())) not in tried:
                tried.append(groups)
                yield [self._piece([shells[index] for index in group]) for group in groups]

    @lazy
    def _shells(self) -> dict[str, list[_Shell]]:
        shells: dict[str, list[_Shell]] = {part: [] for part in self.parts}
        for item in self.scene.bodies:
            for number, drawn in enumerate(item.parts):
                if part := nominated(self.scene, item, drawn.source, self.parts):
                    # Linked duplicates with modifiers have one original mesh, but each its own evaluated one.
                    mesh = (
                        item.facts.get("data")
                        if len(item.parts) == len(drawn.matrices) == 1 and not drawn.source
                        else drawn.mesh
                    )
                    plain = is_plain(drawn.source, part) or is_plain(item.name, part)
                    room = MAX_SHELLS + 1 - len(shells[part])
                    lettering = item.type == "FONT" and not drawn.source and Solid.of([drawn])  # One piece.
                    shells[part] += [
                        _Shell(solid, item, (item.name, number, instance), mesh, plain)
                        for instance, solid in (
                            [(0, lettering)] if lettering else islice(islands(drawn), room)
                        )
                    ]
        return shells

    def _piece(self, shells: list[_Shell]) -> Piece:
        objects = tuple(dict.fromkeys(shell.item for shell in shells))
        solid = Solid.join([shell.solid for shell in shells])
        boxes = np.array([shell.solid.box for shell in shells])
        return Piece(
            solid, objects, {shell.instance: shell.mesh for shell in shells}, boxes, self.surroundings
        )


def _merge_coincident(groups: list[list[int]], boxes: np.ndarray) -> list[list[int]]:
    """Joins groups of which one lies mostly within the other's box, so that a pile counts once."""
    outer = np.array([(boxes[group, 0].min(axis=0), boxes[group, 1].max(axis=0)) for group in groups])
    outer += np.array([[-1], [1]]) * 1e-4 * np.ptp(outer, axis=1).max()
    volumes = np.prod(outer[:, 1] - outer[:, 0], axis=1)
    pairs = np.array(list(near_pairs(outer, 0)), np.int64).reshape(-1, 2)
    common = np.prod(outer[pairs, 1].min(axis=1) - outer[pairs, 0].max(axis=1), axis=1)
    labels = proximity.components(len(groups), pairs[common > 0.7 * volumes[pairs].min(axis=1)])
    merged: dict[int, list[int]] = {}
    for label, group in zip(labels.tolist(), groups, strict=True):
        merged.setdefault(label, []).extend(group)
    return sorted(sorted(group) for group in merged.values())
