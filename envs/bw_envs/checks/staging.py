"""Checks of cameras and lights."""

from collections.abc import Sequence

import numpy as np

from bw_envs.checks.core import Check, all_of, holds, lacking, pieces
from bw_reward import Finding
from bw_reward.local.lighting import brightness
from bw_reward.local.work import Work


def in_picture(work: Work, points: np.ndarray) -> np.ndarray:
    """Where the scene's camera shows points: from -1 to 1 across and up its picture, or NaN if it clips them."""
    view = work.scene.camera
    assert view
    local = (points - view.matrix[:3, 3]) @ view.matrix[:3, :3]
    depth = np.where((-local[:, 2] > view.near) & (-local[:, 2] < view.far), -local[:, 2], np.nan)
    across = local[:, :2] / view.half_width / (depth / depth if view.orthographic else depth)[:, None]
    resolution = np.maximum(work.scene.settings["resolution"], 1)
    return (across - 2 * np.array(view.shift)) * resolution.max() / resolution


def framing(work: Work, parts: Sequence[str], whole: bool = True) -> Finding:
    """Whether the camera shows the parts, large enough and unobstructed; all of them if `whole`."""
    if absent := lacking(work, *parts):
        return absent
    if work.scene.camera is None:
        return holds(False, "the scene has no camera")
    shown = pieces(work, *parts)
    points = np.concatenate([piece.samples[0] for piece in shown[:: len(shown) // 40 + 1]])
    places = in_picture(work, points)
    inside = (np.abs(places) <= 1).all(axis=1)
    if not inside.any():
        return holds(False, f"the camera shows none of {', '.join(parts)}")
    filled = float(np.ptp(places[inside], axis=0).max() / 2)
    # What hides a point is some other part of the subject, unless something foreign is in the way.
    eye = work.scene.camera.matrix[:3, 3]
    towards = points[inside] - eye
    opaque = work.surroundings.opaque
    reach = opaque.cast(eye, towards) if opaque else np.ones(len(towards))
    hits = eye + np.minimum(reach, 1)[:, None] * towards
    subject = pieces(work, *work.parts)
    near = 1e-3 * work.target.span
    own = np.zeros(len(hits), bool)
    for piece in subject:
        boxed = ~own & ((hits >= piece.solid.box[0] - near) & (hits <= piece.solid.box[1] + near)).all(axis=1)
        if boxed.any() and (whole or piece in shown):
            own[boxed] = piece.solid.distances(hits[boxed], 2 * near) <= near
    needed = 0.97 if whole else 0.6
    return all_of(
        [
            holds(
                inside.mean() >= needed,
                f"{inside.mean():.0%} of it is in the camera's picture",
                inside.mean(),
            ),
            holds(filled >= 0.2, f"it spans {filled:.0%} of the picture", filled / 0.2),
            holds(own.mean() >= 0.6, f"other things hide {1 - own.mean():.0%} of it", own.mean()),
        ]
    )


def presented(*parts: str, whole: bool = True) -> Check:
    """The scene has a camera that shows the parts, and light enough to see them by."""

    def run(work: Work) -> Finding:
        if absent := lacking(work, *parts):
            return absent
        level = max(brightness(pieces(work, part)[0]) for part in parts)
        lit = holds(0.1 <= level <= 30, f"white would render at {level:.2f} (0.1 to 30 is usable)")
        return all_of([framing(work, parts, whole), lit])

    claim = (
        f"The scene is lit, and its camera shows {'all of ' if whole else ''}{', '.join(parts)} unobstructed."
    )
    return Check(claim, "lighting_material", parts, run)
