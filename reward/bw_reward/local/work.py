"""A scene sorted into a task's named parts. A name only nominates: geometry confirms."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from blender_server.geometry import proximity
from blender_server.geometry.model import enclose
from blender_server.geometry.solid import Solid, clusters, islands, near_pairs
from blender_server.lazy import lazy
from bw_reward.assignment import Criterion, Finding
from bw_reward.evidence import Evidence
from bw_reward.local.naming import nominated
from bw_reward.local.piece import Piece, doubt, is_heap
from bw_reward.scene import Scene, SceneObject

MAX_TRIANGLES = 3_000_000
MAX_SHELLS = 4_000

# From all round and from above, off the axes along which models have their gaps.
_OUTWARD = np.array(
    [
        (np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up))
        for up, count in ((0.05, 6), (0.7, 5), (1.45, 1))
        for around in (np.arange(count) + 0.37 + up) * 2 * np.pi / count
    ]
)


@dataclass(frozen=True)
class Found:
    """What a scene holds of one part.

    Attributes:
        wanted: How many pieces the target has.
        pieces: Those that are confirmed.
        doubts: Why each other nominated piece is not.
    """

    part: str
    wanted: int
    pieces: list[Piece]
    doubts: list[str]

    @property
    def complete(self) -> bool:
        """Whether there are just as many as wanted, all confirmed."""
        return len(self.pieces) == self.wanted and not self.doubts

    @property
    def surplus(self) -> bool:
        """Whether more are nominated than wanted."""
        return len(self.pieces) + len(self.doubts) > self.wanted

    def credit(self, values: list[float]) -> float:
        """The mean of the confirmed pieces' values, with 0 for each missing piece, and less for extra ones."""
        return sum(sorted(values)[-self.wanted :]) / max(self.wanted, len(self.pieces) + len(self.doubts))

    def __str__(self) -> str:
        if not self.pieces and not self.doubts:
            return f"no visible geometry is named {self.part}"
        return "; ".join([f"found {len(self.pieces)} {self.part} of {self.wanted}", *self.doubts[:2]])


@dataclass(frozen=True)
class _Shell:
    solid: Solid
    item: SceneObject
    instance: tuple[str, int, int]
    shared: bool


class Sorted:
    """A scene whose geometry is grouped by the parts that it is named for.

    Args:
        scene: The scene.
        parts: The names of the parts.
        viewpoints: Places from which an interior is seen. Everything is also seen from outside.
    """

    def __init__(self, scene: Scene, parts: tuple[str, ...], viewpoints: tuple[Any, ...]) -> None:
        self.scene = scene
        self.parts = parts
        self.viewpoints = viewpoints

    @lazy
    def opaque(self) -> Solid | None:
        """All geometry that blocks sight and light."""
        whole = Solid.of(part for item in self.scene.bodies for part in item.parts)
        return whole and whole.opaque()

    def clear(self, points: np.ndarray, towards: np.ndarray, reach: float = np.inf) -> np.ndarray:
        """Whether nothing opaque lies within `reach` times `towards` of each point of a surface."""
        if self.opaque is None:
            return np.ones(len(points), bool)
        step = 1e-5 * (1 + np.abs(points).max(initial=0)) / np.linalg.norm(towards, axis=-1, keepdims=True)
        return self.opaque.cast(points + step * towards, towards, min(reach, 1e30)) >= reach

    def in_sight(self, points: np.ndarray) -> np.ndarray:
        """Whether each point can be seen from outside, from a viewpoint, or by the scene's camera."""
        eyes = [*self.viewpoints, *([self.scene.camera.matrix[:3, 3]] if self.scene.camera else [])]
        seen = np.zeros(len(points), bool)
        for directions in (_OUTWARD[:6:3], _OUTWARD[-1:], _OUTWARD[[1, 2, 4, 5]], _OUTWARD[6:-1]):
            if len(rest := points[~seen]):
                rays = self.clear(
                    np.repeat(rest, len(directions), axis=0), np.tile(directions, (len(rest), 1))
                )
                seen[~seen] = rays.reshape(len(rest), -1).any(axis=1)
        for eye in eyes:
            if not seen.all():
                seen[~seen] = self.clear(points[~seen], eye - points[~seen] + 1e-9, 1.0)
        return seen

    def groupings(self, part: str, wanted: int | None = None) -> Iterator[list[Piece]]:
        """The ways to count a part's pieces: what touches is one, each object, each shell.

        Last comes what nearly touches, but only if that gives the `wanted` number.
        """
        shells = self._shells[part]
        if not shells or len(shells) > MAX_SHELLS:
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
        uses: Counter[Any] = Counter()
        for item in self.scene.bodies:
            for drawn in item.parts:
                uses[drawn.mesh] += len(drawn.matrices)
        for item in self.scene.bodies:
            for number, drawn in enumerate(item.parts):
                if part := nominated(self.scene, item, drawn.source, self.parts):
                    room = MAX_SHELLS + 1 - len(shells[part])
                    lettering = item.type == "FONT" and not drawn.source and Solid.of([drawn])  # One piece.
                    shells[part] += [
                        _Shell(solid, item, (item.name, number, instance), uses[drawn.mesh] > 1)
                        for instance, solid in (
                            [(0, lettering)] if lettering else islice(islands(drawn), room)
                        )
                    ]
        return shells

    def _piece(self, shells: list[_Shell]) -> Piece:
        objects = tuple(dict.fromkeys(shell.item for shell in shells))
        solid = Solid.join([shell.solid for shell in shells])
        boxes = np.array([shell.solid.box for shell in shells])
        return Piece(solid, objects, all(shell.shared for shell in shells), boxes, self)


class Target(Sorted):
    """The hidden target: the solution's scene.

    Args:
        scene: The scene.
        counts: Each part's name, and how many pieces of it there are.
        viewpoints: Places from which an interior is seen.
        frame: The frame at which an animated task is measured. Others are measured as they were saved.
        polished: False for a blockout, of which no light and no eased edges are expected.

    Attributes:
        pieces: Each part's pieces.
        span: The longest side of the box around them.
        contact: The gap that still counts as contact.
    """

    def __init__(
        self,
        scene: Scene,
        counts: dict[str, int],
        viewpoints: tuple[Any, ...] = (),
        frame: int | None = None,
        polished: bool = True,
    ) -> None:
        super().__init__(scene, tuple(counts), viewpoints)
        self.frame = frame
        self.polished = polished
        self.pieces: dict[str, list[Piece]] = {}
        for part, count in counts.items():
            if not (fitting := next((each for each in self.groupings(part) if len(each) == count), None)):
                counted = [len(each) for each in self.groupings(part)]
                raise ValueError(f"The solution has {counted or 0} pieces named {part}, not {count}")
            self.pieces[part] = fitting
        boxes = [piece.solid.box for pieces in self.pieces.values() for piece in pieces]
        self.span = float(np.ptp(enclose(boxes), axis=0).max())
        self.contact = max(0.002, 0.004 * self.span)


class Work(Sorted):
    """A submission at one frame, as program checks see it.

    Attributes:
        evidence: The submission and its task.
        target: The hidden target.
    """

    def __init__(self, evidence: Evidence, scene: Scene, target: Target, base: "Work | None" = None) -> None:
        super().__init__(scene, target.parts, target.viewpoints)
        self.evidence = evidence
        self.target = target
        self._base = base
        self._found: dict[str, Found] = {}
        self._findings: dict[str, Finding] = {}
        self._others: dict[str, Work] = {}

    @staticmethod
    def of(evidence: Evidence) -> "Work":
        """Sorts a submission by the parts of its task's target."""
        if evidence.task.load_target is None:
            raise ValueError(f"Task {evidence.task.name} has program checks but no target")
        target = evidence.task.load_target()
        as_saved = target.frame in (None, evidence.scene.settings["frame"])
        return Work(evidence, evidence.scene if as_saved else evidence.survey(frame=target.frame), target)

    def at(self, frame: int, **changes: Any) -> "Work":
        """The same submission at another frame, or with other `changes` that the worker's survey takes."""
        key = repr((frame, changes))
        if key not in self._others:
            same = frame == self.scene.settings["frame"] and not changes
            scene = None if same else self.evidence.survey(frame=frame, **changes)
            self._others[key] = Work(self.evidence, scene, self.target, self) if scene else self
        return self._others[key]

    def found(self, part: str) -> Found:
        """The pieces of a part, counted in whichever way suits the submission best."""
        if self._base and not self._base.found(part).pieces:  # It cannot turn up for one check alone.
            return self._base.found(part)
        if part not in self._found:
            models = self.target.pieces[part]
            best = Found(part, len(models), [], [])
            if self.scene.triangle_count > MAX_TRIANGLES:
                best.doubts.append(
                    f"the scene has {self.scene.triangle_count} triangles, over {MAX_TRIANGLES}"
                )
            elif len(self._shells[part]) > MAX_SHELLS:
                best.doubts.append(f"{part} is in more than {MAX_SHELLS} separate shells")
            else:
                for number, pieces in enumerate(self.groupings(part, len(models))):
                    if is_heap(pieces, models):
                        heap = f"far more is named {part} than was asked for"
                        best = best if number else Found(part, len(models), [], [heap])
                        continue
                    doubts = [doubt(piece, models) for piece in pieces]
                    option = Found(
                        part,
                        len(models),
                        [piece for piece, why in zip(pieces, doubts, strict=True) if not why],
                        [f"{piece.name!r} {why}" for piece, why in zip(pieces, doubts, strict=True) if why],
                    )
                    if not number or _presence(option) > _presence(best):
                        best = option
                    if best.complete:
                        break
            self._found[part] = best
        return self._found[part]

    def finding(self, criterion: Criterion) -> Finding:
        """Runs a criterion's check, once."""
        if criterion.id not in self._findings:
            assert criterion.check
            self._findings[criterion.id] = criterion.check(self)
        return self._findings[criterion.id]


def _presence(found: Found) -> float:
    return found.credit([1.0] * len(found.pieces))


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
