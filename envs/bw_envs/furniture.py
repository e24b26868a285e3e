"""Pieces that more than one family furnishes its scene with."""

import math

from bw_envs.looks import BLACK, Look
from bw_envs.plan import Shape, Triple, box, corners, joined, lathe, rod


def chair(at: Triple, facing: float, look: Look, part: str = "Chair", width: float = 0.42) -> list[Shape]:
    """A chair with a seat 450 mm high, or a bench if it is wide. At a `facing` of 0 degrees it faces -Y."""
    cos, sin = math.cos(math.radians(facing)), math.sin(math.radians(facing))

    def member(size: Triple, x: float, y: float, z: float) -> Shape:
        return box(
            part,
            size,
            (at[0] + x * cos - y * sin, at[1] + x * sin + y * cos, at[2] + z),
            look,
            turn=(0, 0, facing),
        )

    legs = [
        member((0.04, 0.04, 0.88 if y > 0 else 0.42), x, y, 0) for x, y in corners(width / 2 - 0.025, 0.185)
    ]
    slats = [member((width - 0.06, 0.02, 0.08), 0, 0.185, z) for z in (0.62, 0.78)]
    return joined(member((width, 0.42, 0.035), 0, 0, 0.415), *legs, *slats)


def pendant(part: str, at: Triple, top: float, look: Look, diameter: float = 0.36) -> list[Shape]:
    """A shade whose open rim is centred on `at`, on a cord that reaches up to the height `top`."""
    r = diameter / 2
    outside = [(r, 0), (0.85 * r, 0.45 * r), (0.5 * r, 0.8 * r), (0.12 * r, r), (0, r)]
    inside = [(0.96 * radius, 0.96 * z) for radius, z in reversed(outside)]
    cord = rod(part, 0.012, (at[0], at[1], at[2] + 0.98 * r), (at[0], at[1], top), BLACK)
    return joined(lathe(part, [*outside, *inside, (r, 0)], at, look), cord)
