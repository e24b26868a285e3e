"""Defects against the brief's own words: sizes that are off, and files that are missing."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from blender_server.geometry.solid import Solid
from bw_gym.analysis.defect import Defect
from bw_gym.analysis.things import Things, listed, sentence_with, sentences
from bw_reward import Assignment, Evidence, files
from bw_reward.local.naming import words_of
from bw_reward.local.piece import length, lengths

_UNITS = {"mm": 0.001, "毫米": 0.001, "cm": 0.01, "厘米": 0.01, "m": 1.0, "米": 1.0}
_QUANTITY = re.compile(rf"(?<![\d.=-])(\d+(?:\.\d+)?) ?({'|'.join(_UNITS)})(?![a-z])")
_SIZE_WORD = (
    r"\b(long|length|tall|high|height|wide|width|deep|depth|thick|diameter|square|across)|长|宽|高|厚|直径"
)
# A place, a distance, a range or a limit is not a size.
_NOT_A_SIZE = (
    r"\b(from|apart|above|below|between|about|around|least|most|within|circle|lens|spac|gap|up to)|\d to \d|="
    r"|距|至|约|以内|以上|以下|不|圆上|离"
)
_CHINESE_PARTS = {
    "腿": "leg", "座板": "seat", "座面": "seat", "坐垫": "cushion", "脚轮": "caster", "轮": "wheel", "桌面": "top",
    "桌": "table", "椅": "chair", "底座": "base", "灯罩": "shade", "门": "door", "窗": "window", "墙": "wall",
    "柱": "column", "球": "ball", "杯": "cup", "瓶": "bottle", "树": "tree", "床": "bed", "柜": "cabinet",
}  # fmt: skip
_FORMATS = "png|jpg|exr|mp4|mov|webm|gif|glb|gltf|fbx|obj|stl|usdz?|abc"
_GIVEN = r"\b(reference|attached|provided|supplied|given|input)|参考|附件|提供"


def wrong_sizes(evidence: Evidence, things: Things) -> Iterator[Defect]:
    """Sizes that differ from those that the brief or its spec files state."""
    task = evidence.task
    if task.load_target:
        for criterion in task.criteria:
            # What is read from a drawing is a place as much as a size.
            drawn = criterion.source.endswith(task.inputs.references)
            if criterion.check and criterion.dimension == "proportion_scale" and not drawn:
                finding = evidence.work.finding(criterion)
                # With no closeness the part is missing, which is another matter.
                if not finding.passed and finding.closeness > 0 and not finding.evidence.startswith("found "):
                    yield Defect("wrong_size", f"{finding.evidence}.", (criterion.id,), criterion.source)
        return
    stems = {thing.stem.removesuffix("s") for thing in things.all if not thing.stage}
    for sentence in sentences(_given_text(task)):
        for stem, wanted in _stated_sizes(sentence, stems):
            groups = things.groups([thing for thing in things.all if thing.stem.removesuffix("s") == stem])
            solids = [Solid.join([thing.solid for thing in group]) for group in groups]
            sizes = np.array([[*solid.size, np.linalg.norm(solid.size)] for solid in solids])
            if 0.06 < np.abs(np.log(np.maximum(sizes, 1e-9) / wanted)).min() < np.log(2.5):
                message = (
                    f"{listed(groups[0])} measures {lengths(solids[0].size)}; no side is {length(wanted)}."
                )
                yield Defect("wrong_size", message, (f"{stem} {wanted:g}",), sentence)


def missing_deliverables(evidence: Evidence) -> Iterator[Defect]:
    """Files, or kinds of file, that the brief asks for and the submission lacks."""
    task = evidence.task
    delivered = {
        PurePosixPath(name).name.lower()
        for name, path in files.list_files(evidence.submission).items()
        if path.stat().st_size
    }
    given = {PurePosixPath(name).name.lower() for name in task.inputs.files}
    named = re.findall(rf"[a-z0-9_-]+\.(?:{_FORMATS})(?![a-z0-9])", task.brief.lower())
    for name in dict.fromkeys(named):
        if name not in given | delivered:
            yield Defect(
                "missing_deliverable",
                f"{name} was not delivered.",
                (name,),
                sentence_with(re.escape(name), task.brief),
            )
    for kind in dict.fromkeys(re.findall(rf"(?<![A-Za-z.])({_FORMATS.upper()})(?![A-Za-z])", task.brief)):
        quote = sentence_with(rf"(?<![a-z.]){kind}(?![a-z])", task.brief)
        offered = len(set(re.findall(_FORMATS.upper(), quote))) > 1 and re.search(r"\bor\b|或|/", quote)
        known = any(name.endswith(f".{kind.lower()}") for name in (*delivered, *named))
        if not known and not offered and not re.search(_GIVEN, quote, re.IGNORECASE):
            yield Defect("missing_deliverable", f"No {kind} file was delivered.", (kind,), quote)


def _given_text(task: Assignment) -> str:
    specs = (content for name, content in task.inputs.files.items() if name.lower().endswith((".md", ".txt")))
    return "\n".join([task.brief, *(files.read_text(content) or "" for content in specs)])


def _stated_sizes(sentence: str, stems: set[str]) -> Iterator[tuple[str, float]]:
    """Each size in a sentence, with the part that was named last before it."""
    subject = None
    for clause in re.split(r"[,;，；、]|\band\b", sentence):
        for word, english in _CHINESE_PARTS.items():
            clause = clause.replace(word, f" {english} " if english in stems else word)
        quantities = list(_QUANTITY.finditer(clause))
        before = words_of(clause[: quantities[0].start()] if quantities else clause)
        subject = next(
            (w.removesuffix("s") for w in reversed(before) if w.removesuffix("s") in stems), subject
        )
        if (
            subject
            and re.search(_SIZE_WORD, clause, re.IGNORECASE)
            and not re.search(_NOT_A_SIZE, clause, re.IGNORECASE)
        ):
            yield from ((subject, float(each[1]) * _UNITS[each[2]]) for each in quantities if float(each[1]))
