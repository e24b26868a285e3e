"""Checks of delivered files. A file counts only if it shows the submitted scene."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from blender_server import Fault
from blender_server.errors import Interrupted
from blender_server.geometry.model import enclose
from blender_server.geometry.raster import Drawable, rasterize
from blender_server.geometry.solid import Solid
from bw_envs.checks.core import Check, all_of, holds, pieces, together
from bw_envs.checks.staging import framing
from bw_reward import Finding, media
from bw_reward.local.piece import lengths
from bw_reward.local.work import Work
from bw_reward.scene import Scene

_SIDE = 40
_SECONDS = 600.0


def delivers_picture(name: str, size: tuple[int, int], *parts: str) -> Check:
    """`exports/` holds a PNG of this size that is a render of the parts through the scene's camera."""

    def measure(work: Work) -> Finding:
        try:
            path = _delivered(work, name)
            picture = media.read_image(path)
        except (OSError, media.MediaError) as error:
            return holds(False, f"{name}: {error}")
        with open(path, "rb") as file:
            is_png = file.read(4) == b"\x89PNG"
        if not is_png or picture.shape[1::-1] != size:
            return holds(
                False, f"{name} is {'' if is_png else 'no PNG, '}{picture.shape[1]} x {picture.shape[0]}"
            )
        if not (framed := framing(work, parts)).passed:
            return holds(False, framed.evidence)
        true = _render(work, work.scene.settings["frame"], size)
        likeness = _likeness(picture, true)
        inputs = work.evidence.task.inputs
        given = [each for ref in inputs.references for each in media.read_pictures(ref, inputs.files[ref], 2)]
        if any(_likeness(picture, each) > max(likeness, 0.8) for each in given):
            return holds(False, f"{name} is a copy of a reference")
        return _shows(work, name, parts, picture, true)

    claim = f"exports/{name} is a {size[0]} x {size[1]} render of the scene through its camera."
    return together(parts, claim, "completeness", measure)


def delivers_video(name: str, size: tuple[int, int], frames: int, *parts: str) -> Check:
    """`exports/` holds a video of this size and length that is a render of the animation from frame 1."""

    def measure(work: Work) -> Finding:
        try:
            clip = media.read_clip(_delivered(work, name), 4)
        except (OSError, media.MediaError) as error:
            return holds(False, f"{name}: {error}")
        height, width = clip.frames[0].shape[:2]
        if (clip.length, width, height) != (frames, *size):
            return holds(False, f"{name} has {clip.length} frames of {width} x {height}")
        if not (framed := framing(work, parts)).passed:
            return holds(False, framed.evidence)
        shown = [_small(picture) for picture in clip.frames[:2]]
        true = [_small(_render(work, index + 1, size)) for index in clip.indices[:2]]
        change, expected = (np.ravel(second - first) for first, second in (shown, true))
        follows = float(change @ expected / (np.linalg.norm(change) * np.linalg.norm(expected) + 1e-9))
        return all_of(
            [
                _shows(work, name, parts, clip.frames[0], true[0]),
                holds(follows >= 0.5, f"its movement is {follows:.0%} like the scene's (50% passes)"),
            ]
        )

    claim = f"exports/{name} is a render of the animation: {frames} frames of {size[0]} x {size[1]}."
    return together(parts, claim, "completeness", measure)


def delivers_glb(name: str, budget: int, *parts: str) -> Check:
    """`exports/` holds a GLB that imports as the parts and nothing else, with UVs, within a triangle budget."""

    def measure(work: Work) -> Finding:
        try:
            imported = _import(work, _delivered(work, name))
        except Interrupted:
            raise
        except (OSError, Fault, ValueError) as error:
            return holds(False, f"{name} cannot be imported: {str(error).splitlines()[0][:120]}")
        if not imported.bodies:
            return holds(False, f"{name} holds no mesh")
        own = pieces(work, *parts)
        box, wanted = (
            enclose([item.box for item in imported.bodies]),
            enclose([piece.solid.box for piece in own]),
        )
        if np.abs(box - wanted).max() > 5 * work.target.contact:
            return holds(False, f"{name} measures {lengths(box[1] - box[0])}, or is elsewhere than the model")
        if imported.triangle_count > budget:
            return holds(False, f"{name} has {imported.triangle_count} triangles, of {budget} allowed")
        solid = Solid.of(imported.parts)
        points = np.concatenate([piece.samples[0] for piece in own])
        same = float(np.mean(solid.distances(points) <= 2 * work.target.contact)) if solid else 0.0
        mapped = all(item.facts.get("mesh", {}).get("unwrapped", 0) >= 0.75 for item in imported.bodies)
        return all_of(
            [
                holds(same >= 0.9, f"{name} holds {same:.0%} of the model's surface"),
                holds(mapped, f"it has {'' if mapped else 'no '}UVs"),
            ]
        )

    claim = f"exports/{name} imports as {', '.join(parts)} alone, with UVs, in at most {budget} triangles."
    return together(parts, claim, "completeness", measure)


def _delivered(work: Work, name: str) -> Path:
    path = work.evidence.submission / name
    if path.is_symlink() or not path.is_file():
        raise FileNotFoundError("it was not delivered")
    return path


def _render(work: Work, frame: int, size: Sequence[int]) -> np.ndarray:
    """A small render through the scene's camera, cut to the aspect of `size`."""
    options: dict[str, Any] = {
        "view": "camera",
        "size": _SIDE,
        "samples": 16,
        "frame": frame,
        "denoise": "none",
    }
    square = media.read_image(work.evidence.viewer.call("render", **options)["png"])
    width, height = (round(_SIDE * side / max(size)) for side in size)
    return square[(_SIDE - height) // 2 :, (_SIDE - width) // 2 :][:height, :width]


def _shows(work: Work, name: str, parts: Sequence[str], picture: np.ndarray, true: np.ndarray) -> Finding:
    """Whether a picture is like the true render, in the whole and in the colour of the parts."""
    assert work.scene.camera
    likeness = _likeness(picture, true)
    drawn = Drawable(piece.solid.part for piece in pieces(work, *parts))
    covered = rasterize([drawn], work.scene.camera, *picture.shape[1::-1]).instance >= 0
    weights = _small(np.uint8(255) * covered[..., None].repeat(3, axis=2)) ** 2 + 1e-9
    off = float(np.abs(np.average(_small(picture) - _small(true), axis=(0, 1), weights=weights)).max())
    return all_of(
        [
            holds(likeness >= 0.6, f"{name} is {likeness:.0%} like a render of the scene (60% passes)"),
            holds(off <= 22, f"the colour of its subject is off by {off:.0f} of 255 (22 passes)"),
        ]
    )


def _small(picture: np.ndarray) -> np.ndarray:
    if picture.dtype != np.uint8:
        return picture
    return np.asarray(Image.fromarray(picture).resize((_SIDE // 2, _SIDE // 2), Image.Resampling.BOX), float)


def _likeness(one: np.ndarray, two: np.ndarray) -> float:
    """The share of the second picture's variation that the first explains. One flat colour explains none."""
    one, two = _small(one), _small(two)
    return max(0.0, 1 - float(np.mean((one - two) ** 2) / (two.var(axis=(0, 1)).mean() + 1)))


def _import(work: Work, path: Path) -> Scene:
    with work.evidence.viewer.throwaway() as worker:
        code = f"bpy.ops.wm.read_homefile(use_empty=True); bpy.ops.import_scene.gltf(filepath={str(path.resolve())!r})"
        if error := worker.call("probe", timeout=_SECONDS, code=code)[1]:
            raise ValueError(str(error).replace(str(path.resolve().parent), "exports"))
        return Scene.from_survey(worker.call("survey", timeout=_SECONDS))
