"""What blocks sight and gives light in a scene, and so what can be seen."""

from typing import Any

import numpy as np

from blender_server.geometry.solid import Solid
from blender_server.lazy import lazy
from bw_reward.scene import Scene

# From all round and from above, off the axes along which models have their gaps.
_OUTWARD = np.array(
    [
        (np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up))
        for up, count in ((0.05, 6), (0.7, 5), (1.45, 1))
        for around in (np.arange(count) + 0.37 + up) * 2 * np.pi / count
    ]
)


class Surroundings:
    """The scene around a piece.

    Args:
        scene: The scene.
        viewpoints: Places from which an interior is seen. Everything is also seen from outside.
        span: The longest side of the model.
    """

    def __init__(self, scene: Scene, viewpoints: tuple[Any, ...], span: float = np.inf) -> None:
        self.scene = scene
        self.viewpoints = viewpoints
        self.span = span

    @lazy
    def opaque(self) -> Solid | None:
        """All geometry that blocks sight and light."""
        whole = Solid.of(self.scene.parts)
        return whole and whole.opaque()

    @lazy
    def glowing(self) -> list[tuple[np.ndarray, float, float]]:
        """The centre, radius and strength of the brightest meshes that give light."""
        found = []
        for part in self.scene.parts:
            if any(surface.emission > 0 for surface in part.surfaces) and (solid := Solid.of([part])):
                power = np.array([surface.emission for surface in solid.surfaces])[solid.slots] @ solid.areas
                found.append((solid.centre, float(np.linalg.norm(solid.size)) / 2, float(power) / 2))
        return sorted(found, key=lambda each: -each[2])[:16]

    def clear(self, points: np.ndarray, towards: np.ndarray, reach: float = np.inf) -> np.ndarray:
        """Whether nothing opaque lies within `reach` times `towards` of each point of a surface."""
        if self.opaque is None:
            return np.ones(len(points), bool)
        step = 1e-5 * (1 + np.abs(points).max(initial=0)) / np.linalg.norm(towards, axis=-1, keepdims=True)
        return self.opaque.cast(points + step * towards, towards, min(reach, 1e30)) >= reach

    def in_sight(self, points: np.ndarray) -> np.ndarray:
        """Whether each point can be seen from well clear of the model, from a viewpoint, or by the scene's camera."""
        eyes = [*self.viewpoints, *([self.scene.camera.matrix[:3, 3]] if self.scene.camera else [])]
        # Beyond any diagonal, or a ray that starts inwards would get far enough without leaving the part.
        reach = 1.8 * max(self.span, np.ptp(points, axis=0).max())
        seen = np.zeros(len(points), bool)
        for directions in (_OUTWARD[:6:3], _OUTWARD[-1:], _OUTWARD[[1, 2, 4, 5]], _OUTWARD[6:-1]):
            if len(rest := points[~seen]):
                rays = self.clear(
                    np.repeat(rest, len(directions), axis=0), np.tile(directions, (len(rest), 1)), reach
                )
                seen[~seen] = rays.reshape(len(rest), -1).any(axis=1)
        for eye in eyes:
            if not seen.all():
                seen[~seen] = self.clear(points[~seen], eye - points[~seen] + 1e-9, 1.0)
        return seen
