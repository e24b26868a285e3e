"""The hidden target, and a submission held against it. A name only nominates: geometry confirms."""

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from blender_server.geometry.model import enclose
from bw_reward.assignment import Criterion, Finding
from bw_reward.evidence import Evidence
from bw_reward.local.confirming import doubt, is_heap, misfit
from bw_reward.local.piece import Piece
from bw_reward.local.sorting import MAX_SHELLS, Sorted
from bw_reward.local.surroundings import Surroundings
from bw_reward.scene import Scene

MAX_TRIANGLES = 3_000_000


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
        super().__init__(Surroundings(scene, viewpoints), tuple(counts))
        self.frame = frame
        self.polished = polished
        self.pieces: dict[str, list[Piece]] = {}
        for part, count in counts.items():
            if not (fitting := next((each for each in self.groupings(part) if len(each) == count), None)):
                counted = [len(each) for each in self.groupings(part)]
                raise ValueError(f"The solution has {counted or 0} pieces named {part}, not {count}")
            self.pieces[part] = fitting
        boxes = [piece.solid.box for pieces in self.pieces.values() for piece in pieces]
        self.span = self.surroundings.span = float(np.ptp(enclose(boxes), axis=0).max())
        self.contact = max(0.002, 0.004 * self.span)


class Work(Sorted):
    """A submission at one frame, as program checks see it.

    Attributes:
        evidence: The submission and its task.
        target: The hidden target.
    """

    def __init__(self, evidence: Evidence, scene: Scene, target: Target, base: "Work | None" = None) -> None:
        super().__init__(Surroundings(scene, target.surroundings.viewpoints, target.span), target.parts)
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
        if frame == self.scene.settings["frame"] and not changes:
            return self
        key = repr((frame, changes))
        if key not in self._others:
            scene = self.evidence.survey(frame=frame, **changes)
            self._others[key] = Work(self.evidence, scene, self.target, weakref.proxy(self))
        return self._others[key]

    def found(self, part: str) -> Found:
        """The pieces of a part, counted in whichever way suits the submission best."""
        if self._base and not self._base.found(part).pieces:  # It cannot turn up for one check alone.
            return self._base.found(part)
        if part not in self._found:
            best, models = self._best(part, plain=False), self.target.pieces[part]
            # A stretcher may be named after the legs that it joins. It is left out where they are whole without it.
            if (plain := self._best(part, plain=True)).complete and (
                not best.complete or misfit(plain.pieces, models) < misfit(best.pieces, models) - 0.01
            ):
                best = plain
            self._found[part] = best
        return self._found[part]

    def _best(self, part: str, plain: bool) -> Found:
        models = self.target.pieces[part]
        if self.scene.triangle_count > MAX_TRIANGLES:
            return Found(
                part,
                len(models),
                [],
                [f"the scene has {self.scene.triangle_count} triangles, over {MAX_TRIANGLES}"],
            )
        if len(self._shells[part]) > MAX_SHELLS:
            return Found(part, len(models), [], [f"{part} is in more than {MAX_SHELLS} separate shells"])
        options = []
        for pieces in self.groupings(part, len(models), plain):
            if is_heap(pieces, models):
                options.append(Found(part, len(models), [], [f"far more is named {part} than was asked for"]))
                continue
            doubts = {piece: why for piece in pieces if (why := doubt(piece, models))}
            confirmed = [piece for piece in pieces if piece not in doubts]
            options.append(
                Found(part, len(models), confirmed, [f"{p.name!r} {why}" for p, why in doubts.items()])
            )
            if options[-1].complete:
                break
        return max(options, key=_presence, default=Found(part, len(models), [], []))

    def finding(self, criterion: Criterion) -> Finding:
        """Runs a criterion's check, once."""
        if criterion.id not in self._findings:
            assert criterion.check
            self._findings[criterion.id] = criterion.check(self)
        return self._findings[criterion.id]


def _presence(found: Found) -> float:
    return found.credit([1.0] * len(found.pieces))
