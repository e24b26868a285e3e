"""What a check is, and the ways to put one together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bw_reward import Finding
from bw_reward.local.piece import Piece, length
from bw_reward.local.work import Work


@dataclass(frozen=True)
class Check:
    """A claim about a scene, and the program that tests it.

    Attributes:
        claim: The criterion's text.
        dimension: The rating that its closeness counts towards.
        parts: The parts that it is about. Without them it cannot pass.
    """

    claim: str
    dimension: str
    parts: tuple[str, ...]
    run: Callable[[Work], Finding]

    def __and__(self, other: "Check") -> "Check":
        parts = tuple(dict.fromkeys(self.parts + other.parts))

        def run(work: Work) -> Finding:
            return lacking(work, *parts) or all_of([self.run(work), other.run(work)])

        return Check(f"{self.claim} {other.claim}", self.dimension, parts, run)


def lacking(work: Work, *parts: str) -> Finding | None:
    """The failure of a check, if one of these parts has no confirmed piece."""
    return next((holds(False, str(work.found(part))) for part in parts if not work.found(part).pieces), None)


def holds(passed: bool | np.bool_, evidence: str, closeness: float = 0.0) -> Finding:
    """A finding. `closeness` counts only if it fails, and then stays below that of any pass."""
    return Finding(
        bool(passed), evidence, 1.0 if passed else 0.85 * float(np.clip(np.nan_to_num(closeness), 0, 1))
    )


def within(miss: float, tolerance: float, scale: float, evidence: str) -> Finding:
    """Passes if `miss` is within the tolerance. Closeness falls to 0 at `scale` beyond it."""
    return holds(abs(miss) <= tolerance + 1e-6, evidence, 1 - (abs(miss) - tolerance) / scale)


def measures(
    subject: str, value: float, wanted: float, tolerance: float, source: str = "the brief"
) -> Finding:
    """Compares a length with the one that is asked for."""
    evidence = f"{subject} is {length(value)}, {source} asks for {length(wanted)}"
    return within(value - wanted, tolerance, max(0.5 * abs(wanted), 8 * tolerance), evidence)


def all_of(findings: Sequence[Finding]) -> Finding:
    """Passes if all do. The evidence is that of those that fail, if any."""
    shown = [each for each in findings if not each.passed] or findings
    evidence = "; ".join(list(dict.fromkeys(each.evidence for each in shown))[:4])
    return Finding(
        all(each.passed for each in findings), evidence, float(np.mean([f.closeness for f in findings]))
    )


def each(
    part: str, claim: str, dimension: str, measure: Callable[[Work, Piece], Finding], *needs: str
) -> Check:
    """A check that every piece of a part must pass. It needs all of them, and a piece of each of `needs`."""

    def run(work: Work) -> Finding:
        found = work.found(part)
        if absent := lacking(work, part, *needs):
            return absent
        findings = [measure(work, piece) for piece in found.pieces]
        worst = min(findings, key=lambda finding: finding.closeness)
        evidence = worst.evidence if found.complete else f"{found}; {worst.evidence}"
        if hedged := [str(work.found(name)) for name in needs if work.found(name).surplus]:
            return holds(False, hedged[0])
        return Finding(
            found.complete and worst.passed, evidence, found.credit([f.closeness for f in findings])
        )

    return Check(claim, dimension, (part, *needs), run)


def together(parts: Sequence[str], claim: str, dimension: str, measure: Callable[[Work], Finding]) -> Check:
    """A check on several parts at once. It needs all of their pieces."""

    def run(work: Work) -> Finding:
        if wrong := [str(work.found(part)) for part in parts if not work.found(part).complete]:
            return holds(False, wrong[0])
        return measure(work)

    return Check(claim, dimension, tuple(parts), run)


def pieces(work: Work, *parts: str) -> list[Piece]:
    """The confirmed pieces of these parts."""
    return [piece for part in parts for piece in work.found(part).pieces]


def pair_up(places: np.ndarray, wanted: np.ndarray) -> list[tuple[int, int]]:
    """Pairs each of `places` with one of `wanted`, nearest first and none twice."""
    distances = np.linalg.norm(places[:, None] - wanted[None], axis=2)
    pairs: dict[int, int] = {}
    taken = set()
    for flat in np.argsort(distances, axis=None, kind="stable").tolist():
        one, two = divmod(flat, len(wanted))
        if one not in pairs and two not in taken:
            pairs[one] = two
            taken.add(two)
    return list(pairs.items())
