"""How much direct light reaches a piece. It stands in for a render, and leaves out bounces."""

import math

import numpy as np

from blender_server.geometry.model import LUMA
from bw_reward.local.piece import Piece

_MAX_LIGHTS = 32


def brightness(piece: Piece) -> float:
    """The value that white would render at on the piece's best-lit tenth, where 1 is full exposure."""
    around = piece.surroundings
    points, normals, _ = piece.samples
    sky = around.clear(points, np.array([0.31, -0.42, 0.85])) | around.clear(
        points, np.array([-0.6, 0.5, 0.3])
    )
    total = 0.5 * around.scene.world.emission * sky + np.mean([each.emission for each in piece.surfaces])
    lights = sorted(around.scene.lights, key=lambda each: -(each.facts["light"]["energy"] or 0))
    for light in lights[:_MAX_LIGHTS]:
        facts = light.facts["light"]
        power = (facts["energy"] or 0) * float(LUMA @ np.nan_to_num(np.array(facts["color"], float)))
        back = light.matrix[:3, 2] / (np.linalg.norm(light.matrix[:3, 2]) or 1)
        if facts["type"] == "SUN":
            towards, strength = np.tile(back, (len(points), 1)), power * around.clear(points, back + 1e-9)
        else:
            towards = light.matrix[:3, 3] - points + 1e-9
            distance = np.linalg.norm(towards, axis=1)
            strength = power / (4 * math.pi * distance**2) * around.clear(points, towards, 1.0)
            towards = towards / distance[:, None]
            if facts["type"] == "AREA":
                strength *= 4 * np.maximum(towards @ back, 0)
            elif facts["type"] == "SPOT":
                strength *= towards @ back > math.cos((facts["spot_size"] or 0) / 2)
        total += strength * np.abs(np.einsum("nx,nx->n", towards, normals)) / math.pi
    for centre, radius, power in around.glowing:
        towards = centre - points + 1e-9
        distance = np.maximum(np.linalg.norm(towards, axis=1), radius)
        reached = around.clear(points, towards * (1 - radius / distance + 1e-9)[:, None], 1.0)
        total += power * reached * np.abs(np.einsum("nx,nx->n", towards, normals)) / (math.pi * distance**3)
    return float(np.nan_to_num(np.quantile(total, 0.9))) * 2 ** around.scene.settings["exposure"]


def well_lit(piece: Piece) -> float:
    """1 for a brightness from 0.25 to 8, falling to 0 three stops beyond either end."""
    stops = math.log2(max(brightness(piece), 1e-9))
    return min(max(1 - max(-2 - stops, stops - 3, 0) / 3, 0.0), 1.0)
