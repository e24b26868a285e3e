"""Whether a picture is another one over again: re-encoded, resized, tinted, mirrored or trimmed."""

import numpy as np
from PIL import Image, ImageFilter, ImageOps

SAME = 0.9

_SIDE = 48
_TRIMS = (0, 0.015, 0.03, 0.05, 0.075, 0.1)


def signature(picture: np.ndarray) -> np.ndarray:
    """A unit vector of a picture's edges. The product of two is near 1 only if they show the same."""
    return _edges(Image.fromarray(picture).convert("L"))


def disguises(picture: np.ndarray) -> np.ndarray:
    """The signatures of a picture with its borders trimmed more and more, and of their mirror images."""
    grey = Image.fromarray(picture).convert("L").resize((8 * _SIDE, 8 * _SIDE), Image.Resampling.BOX)
    trimmed = [ImageOps.crop(grey, round(trim * grey.width)) for trim in _TRIMS]
    return np.array([_edges(each) for image in trimmed for each in (image, ImageOps.mirror(image))])


def _edges(grey: Image.Image) -> np.ndarray:
    small = grey.resize((_SIDE, _SIDE), Image.Resampling.BOX)
    edges = (np.asarray(small, float) - np.asarray(small.filter(ImageFilter.BoxBlur(3)), float)).ravel()
    return edges / max(float(np.linalg.norm(edges)), 1e-9)
