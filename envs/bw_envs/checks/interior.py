"""Checks of rooms, and of the light and the camera in them. A room is centred on the origin."""

import numpy as np

from blender_server.geometry.solid import Solid
from bw_envs.checks.core import Check, all_of, each, holds, measures, pieces, together, within
from bw_reward import Finding
from bw_reward.local.piece import Piece, length
from bw_reward.local.work import Work

_AXES = np.concatenate([np.eye(3), -np.eye(3)])
_SIDES = ("+X wall", "back wall", "ceiling", "-X wall", "front wall", "floor")


def encloses(part: str, width: float, depth: float, height: float) -> Check:
    """A room has walls, a floor and a ceiling at these inside sizes. Openings may take up a part of each."""
    half = np.array([width, depth, height]) / 2
    middle = np.array([0, 0, height / 2])
    spots = middle + half * np.array(
        [(x, y, z) for x in (-0.9, 0.1, 0.9) for y in (-0.9, 0.1, 0.9) for z in (-0.8, 0.1, 0.9)]
    )

    def measure(_: Work, piece: Piece) -> Finding:
        findings = []
        for axis, side in zip(_AXES, _SIDES, strict=True):
            reach = float(np.median(piece.solid.cast(spots, axis) + (spots - middle) @ axis))
            wanted = float(half @ np.abs(axis))
            missing = holds(False, f"the {side} is missing")
            findings.append(
                measures(f"the distance to the {side}", reach, wanted, 0.03) if reach < 1e9 else missing
            )
        return all_of(findings)

    claim = f"{part} is closed, and measures {length(width)} x {length(depth)} x {length(height)} inside."
    return each(part, claim, "proportion_scale", measure)


def window(part: str, x: float, sill: float, width: float, height: float) -> Check:
    """The back wall (+Y) is open, or clear, just there. Glazing bars may take up a part of the opening."""
    grid = np.array([(a, 0, b) for a in np.linspace(-1, 1, 6) for b in np.linspace(-1, 1, 6)])
    rim = grid[np.abs(grid).max(axis=1) == 1]
    middle, half = np.array([x, 0, sill + height / 2]), np.array([width / 2, 0, height / 2])

    def measure(_: Work, piece: Piece) -> Finding:
        solid = piece.solid.opaque()
        inside, around = (
            np.isfinite(solid.cast(middle + points, _AXES[1])).mean() if solid else 0.0
            for points in (grid * (half - 0.09), rim * (half + 0.06))
        )
        evidence = f"{1 - inside:.0%} of the window is open, and {around:.0%} of the wall round it is there"
        return holds(inside <= 0.25 and around >= 0.95, evidence, (1 - inside) * around)

    claim = (
        f"The back wall has a {length(width)} x {length(height)} window at X = {x:g} m, {length(sill)} up."
    )
    return each(part, claim, "layout_spatial", measure)


def warm_light_in(part: str) -> Check:
    """A warm light at a lamp shines on what lies below it."""

    def measure(work: Work, piece: Piece) -> Finding:
        low, high = piece.solid.box + np.array([[-0.15], [0.15]])
        near = (
            item for item in work.scene.bodies if (item.box[0] < high).all() and (low < item.box[1]).all()
        )
        casting = Solid.of(part for item in near if "shadowless" not in item.facts for part in item.parts)
        shading = casting and casting.opaque()
        findings = [holds(False, f"no light is within 150 mm of {part.lower()}")]
        for light in work.scene.lights:
            place, facts = light.matrix[:3, 3], light.facts["light"]
            if facts["type"] != "SUN" and (low <= place).all() and (place <= high).all():
                red, _, blue = (value or 0 for value in facts["color"])
                down = (
                    not shading
                    or shading.cast(place, np.array([0.02, 0.01, low[2] - place[2] - 0.01]))[0] >= 1
                )
                shines = (
                    down
                    and (facts["type"] == "POINT" or light.matrix[2, 2] > 0)
                    and (facts["energy"] or 0) >= 1
                )
                evidence = f"{light.name!r} has {facts['energy']} W, colour {facts['color']}, and "
                evidence += "shines down" if shines else "does not light what is below"
                findings.append(holds(shines and blue <= 0.85 * red and red > 0.2, evidence, 0.5))
        return max(findings, key=lambda finding: finding.closeness)

    return each(part, f"A warm light shines down from {part}.", "lighting_material", measure)


def camera_inside(room: str, height: float, lenses: tuple[float, float]) -> Check:
    """The scene's camera stands in a room at an eye height, with a lens in a range (for a 36 mm sensor)."""

    def measure(work: Work) -> Finding:
        if (view := work.scene.camera) is None or view.orthographic:
            return holds(False, "the scene has no perspective camera")
        eye, lens = view.matrix[:3, 3], 18 / view.half_width
        low, high = pieces(work, room)[0].solid.box
        inside = bool((low < eye).all() and (eye < high).all())
        return all_of(
            [
                holds(inside, f"the camera is {'inside' if inside else 'outside'} the room"),
                measures("its height", eye[2], height, 0.05),
                within(
                    lens - sum(lenses) / 2,
                    (lenses[1] - lenses[0]) / 2 + 0.5,
                    30,
                    f"its lens is {lens:.0f} mm",
                ),
            ]
        )

    claim = f"The camera is inside {room}, {length(height)} up, with a lens of {lenses[0]} to {lenses[1]} mm."
    return together((room,), claim, "layout_spatial", measure)
