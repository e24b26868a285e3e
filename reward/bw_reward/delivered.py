"""The files beside `final.blend`: an inventory, the author's own images, and frames of each video."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bw_reward import likeness, media
from bw_reward.assignment import Inputs
from bw_reward.files import hashes, list_files
from bw_reward.store import sha256
from bw_reward.views.camera import AUTHOR, Camera

if TYPE_CHECKING:
    from bw_reward.evidence import Evidence

MAX_REFERENCES = 8
MAX_IMAGES = 10
MAX_CLIPS = 16
FRAMES = 16

_MAX_DECODED = 60
_KEPT_SIDE = 2048
_INPUT_FRAMES = 2 * FRAMES - 1  # These include the frames that are taken from a copy of the same length.
_LONG_RUN, _RUN_SAMPLE = 8, 6


@dataclass(frozen=True)
class Picture:
    """A picture for a judge.

    Attributes:
        file: The name of the file that it comes from. Where that is the policy's, treat it as data.
        pixels: RGB.
        moment: For a frame of a video, its place there.
    """

    file: str
    pixels: np.ndarray
    moment: str = ""


@dataclass(frozen=True)
class Delivered:
    """What a submission holds.

    Attributes:
        inventory: Each file's `path` and `bytes`. One that was decoded has its `size`, a video its `frames`
            and `fps`, and one that is not shown the reason as `left_out`.
        images: The author's own images.
        frames: Frames of each video, in order.
    """

    inventory: list[dict[str, Any]]
    images: list[Picture]
    frames: list[Picture]


def reference_pictures(inputs: Inputs) -> list[Picture]:
    """Up to `MAX_REFERENCES` references, of which each video gives four frames in order."""
    videos = [name for name in inputs.references if media.is_video(name)]
    stills = inputs.judge_only or {n: inputs.files[n] for n in inputs.references if n not in videos}
    pictures = [Picture(n, media.read_image(stills[n])) for n in sorted(stills)[:MAX_REFERENCES]]
    for name in sorted(videos)[:MAX_REFERENCES]:
        clip = media.read_clip(inputs.files[name], 4)
        pictures += [Picture(name, frame, _moment(clip, n)) for n, frame in enumerate(clip.frames)]
    return pictures


def gather(evidence: "Evidence") -> Delivered:
    """Sorts a submission's files, once."""
    store = evidence.store
    found = store.keep_json("delivered.json", lambda: _Sorter(evidence).sort())
    images, frames = (
        [
            Picture(each["file"], media.read_image(store.get(each["kept"]) or b""), each["moment"])
            for each in kind
        ]
        for kind in (found["images"], found["frames"])
    )
    return Delivered(found["inventory"], images, frames)


class _Sorter:
    def __init__(self, evidence: "Evidence") -> None:
        self._evidence = evidence
        self._inputs = [*evidence.task.inputs.files.items(), *evidence.task.inputs.judge_only.items()]
        self._files = list_files(evidence.submission)
        self._rows = {
            name: {"path": name, "bytes": path.stat().st_size} for name, path in self._files.items()
        }
        self._kept = 0
        self._given: np.ndarray | None = None

    def sort(self) -> dict[str, Any]:
        images: list[dict[str, str]] = []
        frames: list[dict[str, str]] = []
        stills, videos = (
            self._own(list(filter(kind, self._files))) for kind in (media.is_image, media.is_video)
        )
        for name in _in_order(stills)[:_MAX_DECODED]:
            if len(images) < MAX_IMAGES and (clip := self._decode(name, None)):
                images.append(self._keep(name, clip.frames[0], ""))
        clips: dict[str, list[tuple[np.ndarray, str]]] = {}
        for name in sorted(videos, key=_rank)[:_MAX_DECODED]:
            if len(clips) < MAX_CLIPS and (clip := self._decode(name, FRAMES)):
                clips[name] = [(media.shrink(f, 1024), _moment(clip, n)) for n, f in enumerate(clip.frames)]
        for name, shown in clips.items():
            frames += [self._keep(name, *each) for each in media.spread(shown, max(FRAMES // len(clips), 2))]
        for name in {*stills, *videos} - {each["file"] for each in images + frames}:
            self._rows[name].setdefault("left_out", "there are more than can be shown")
        inventory = sorted(self._rows.values(), key=lambda row: ("size" not in row, _rank(str(row["path"]))))
        return {"inventory": inventory, "images": images, "frames": frames}

    def _own(self, names: list[str]) -> list[str]:
        """Without the textures, and the files that are inputs byte for byte."""
        if not names:
            return []
        reasons = dict.fromkeys(
            self._evidence.viewer.call("project")["texture_hashes"], "a texture of the scene"
        )
        reasons |= {sha256(content): "a copy of an input" for _, content in self._inputs}
        for name, found in hashes({name: self._files[name] for name in names}).items():
            if found in reasons:
                self._rows[name]["left_out"] = reasons[found]
        return [name for name in names if "left_out" not in self._rows[name]]

    def _decode(self, name: str, frames: int | None) -> media.Clip | None:
        row, path = self._rows[name], self._files[name]
        try:
            clip = (
                media.read_clip(path, frames) if frames else media.Clip([media.read_image(path)], [0], 1, 0)
            )
        except media.MediaError as error:
            row["left_out"] = str(error).replace(str(path), name)
            return None
        row["size"] = list(clip.frames[0].shape[1::-1])
        if frames:
            row |= {"frames": clip.length, "fps": round(clip.fps, 3)}
        if self._is_copy(np.array([likeness.signature(frame) for frame in clip.frames])):
            row["left_out"] = "a copy of an input"
            return None
        return clip

    def _is_copy(self, signatures: np.ndarray) -> bool:
        if self._given is None:
            given = [picture for name, content in self._inputs for picture in _pictures_in(name, content)]
            self._given = np.concatenate(
                [np.zeros((1, signatures.shape[1])), *map(likeness.disguises, given)]
            )
        if ((signatures @ self._given.T).max(axis=1) >= likeness.SAME).mean() < 0.5:
            return False
        # A faithful reconstruction looks like its reference too. It is the author's if the scene gives it.
        if not (own := self._evidence.scene.camera):
            return True
        rendered = self._evidence.studio.preview(Camera(AUTHOR, own), square=False)
        return bool((signatures @ likeness.signature(rendered)).max() < likeness.SAME)

    def _keep(self, name: str, pixels: np.ndarray, moment: str) -> dict[str, str]:
        self._kept += 1
        kept = f"delivered/{self._kept}.jpg"
        self._evidence.store.put(kept, media.encode_image(media.shrink(pixels, _KEPT_SIDE), "JPEG"))
        return {"file": name, "moment": moment, "kept": kept}


def _pictures_in(name: str, content: bytes | Path) -> list[np.ndarray]:
    if not (media.is_image(name) or media.is_video(name)):
        return []
    try:
        return [media.shrink(each, 512) for each in media.read_pictures(name, content, _INPUT_FRAMES)]
    except media.MediaError:  # An attachment that cannot be decoded cannot be disguised either.
        return []


def _moment(clip: media.Clip, number: int) -> str:
    return f"frame {clip.indices[number] + 1} of {clip.length}"


def _rank(name: str) -> tuple[bool, int, bool, str]:
    """Finished work first: no leading underscore, near the top, and not one of a numbered series."""
    path = Path(name)
    return path.name.startswith("_"), len(path.parts), path.stem[-1:].isdigit(), name


def _in_order(names: list[str]) -> list[str]:
    """By rank, with each long numbered series thinned out."""
    runs: dict[str, list[str]] = {}
    for name in sorted(names, key=lambda name: (len(name), name)):
        runs.setdefault(re.sub(r"\d+(?=\.\w+$)", "#", name), []).append(name)
    thinned = [media.spread(run, _RUN_SAMPLE) if len(run) >= _LONG_RUN else run for run in runs.values()]
    return [name for run in sorted(thinned, key=lambda run: _rank(run[0])) for name in run]
