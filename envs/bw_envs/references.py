"""Reference pictures of a hidden target: a photo, measured drawings, and a video."""

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from blender_server.client import Worker
from blender_server.geometry.model import enclose
from blender_server.geometry.raster import Drawable, rasterize
from blender_server.geometry.view import DIRECTIONS, View, fit
from bw_reward import media
from bw_reward.local.naming import nominated
from bw_reward.scene import Scene

VERSION = 2
"""Part of the cache's key: raise it when the pictures change."""

_PHOTO = 448
_DRAWING = 768
_SECONDS = 600.0
_INK, _PAPER = (40, 44, 52), (247, 246, 242)


def render(worker: Worker, names: tuple[str, ...], parts: tuple[str, ...]) -> dict[str, bytes]:
    """Makes the named files from the scene in a worker."""
    scene = Scene.from_survey(worker.call("survey", timeout=_SECONDS))
    files = {}
    for name in names:
        if name == "photo.png":
            files[name] = worker.call(
                "render", timeout=_SECONDS, view="three_quarter", size=_PHOTO, samples=3
            )["png"]
        elif name == "motion.mp4":
            files[name] = media.encode_video(_motion(worker, scene, parts), round(scene.settings["fps"]))
        else:
            drawable, box = _subject(scene, parts)
            files[name] = media.encode_image(
                _Sheet(box, "front" if name == "front.png" else "right").draw(drawable)
            )
    return files


def grid_step(span: float) -> float:
    """The spacing of the grid on a drawing of something this large."""
    return min(
        step * 10.0**power for power in range(-3, 4) for step in (1, 2, 5) if step * 10.0**power >= span / 16
    )


def _subject(scene: Scene, parts: tuple[str, ...]) -> tuple[Drawable, np.ndarray]:
    chosen = [
        part for item in scene.bodies for part in item.parts if nominated(scene, item, part.source, parts)
    ]
    return Drawable(chosen), enclose([part.bounds() for part in chosen])


def _motion(worker: Worker, scene: Scene, parts: tuple[str, ...]) -> Iterator[np.ndarray]:
    first, last = scene.settings["frame_range"]
    frames = range(first, last + 1)
    subjects = [
        _subject(Scene.from_survey(worker.call("survey", timeout=_SECONDS, frame=n)), parts) for n in frames
    ]
    sheet = _Sheet(enclose([box for _, box in subjects]), "front", samples=1)
    for frame, (drawable, _) in zip(frames, subjects, strict=True):
        yield sheet.draw(drawable, f", frame {frame}")


class _Sheet:
    """An orthographic view over a grid that is labelled in millimetres."""

    def __init__(self, box: np.ndarray, side: str, samples: int = 2) -> None:
        box = box.copy()
        box[0, 2] = min(box[0, 2], 0)
        span = float(np.ptp(box, axis=0).max())
        self._view = View(
            fit(box, *DIRECTIONS[side], orthographic=True).matrix, 0.6 * span, orthographic=True, near=1e-4
        )
        self._samples = samples
        self._font = ImageFont.load_default(15)
        axis = 0 if side == "front" else 1
        self._title = (
            f"From the {'front' if side == 'front' else 'right (+X)'}: {'XY'[axis]} across, Z up, in mm"
        )
        self._grid = Image.new("RGBA", (_DRAWING, _DRAWING))
        pen, step = ImageDraw.Draw(self._grid), grid_step(span)
        for across, middle in ((True, box[:, axis].mean()), (False, box[:, 2].mean())):
            for n in range(
                math.ceil((middle - 0.55 * span) / step), math.floor((middle + 0.55 * span) / step) + 1
            ):
                at = _DRAWING * (0.5 + (n * step - middle) / (1.2 * span) * (1 if across else -1))
                line = (at, 28, at, _DRAWING - 22) if across else (46, at, _DRAWING, at)
                pen.line(line, fill=(*_INK, 150 if n == 0 else 55))
                place, anchor = ((at, _DRAWING - 4), "md") if across else ((42, at), "rm")
                pen.text(place, f"{n * step * 1000:.0f}", fill=_INK, font=self._font, anchor=anchor)

    def draw(self, drawable: Drawable, caption: str = "") -> np.ndarray:
        raster = rasterize([drawable], self._view, _DRAWING * self._samples)
        picture = raster.shade()
        picture[raster.instance < 0] = _PAPER
        image = Image.fromarray(picture).reduce(self._samples)
        image.paste(self._grid, mask=self._grid)
        ImageDraw.Draw(image).text((8, 5), self._title + caption, fill=_INK, font=self._font)
        return np.asarray(image)
