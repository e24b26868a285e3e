"""Defects of one frame's geometry: cut-outs, things in mid-air, and things inside each other."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from blender_server.geometry.solid import Solid
from bw_gym.analysis.defect import Defect
from bw_gym.analysis.things import Thing, Things, box_of, listed, names, sentence_with
from bw_reward.local.naming import words_of
from bw_reward.local.piece import length, lengths

_AIRBORNE = {
    "aircraft", "airplane", "airship", "balloon", "bat", "bee", "bird", "bubble", "butterfly", "chandelier",
    "cloud", "drone", "firefly", "fish", "glider", "helicopter", "jellyfish", "kite", "moon", "particle",
    "pendant", "planet", "rain", "rocket", "satellite", "smoke", "snowflake", "spark", "star", "sun", "ufo",
    "云", "星", "月", "蝶", "鱼", "鸟",
}  # fmt: skip
_WEIGHTLESS = (
    r"\b(float|hover|levitat|fly|flies|mid-air|exploded|orbit|zero.gravity)|悬浮|漂浮|飞行|爆炸图|失重"
)
_DENIED = r"\b(no|not|nothing|never|without|avoid)\b|n't|不|避免|禁止"
_GROUNDED = r"\b(ground|floor|stands?|standing)\b|地面|地上|着地"
# Things are meant to be set into these, and an object that still has such a name says nothing about itself.
_YIELDING = {
    "floor",
    "ground",
    "grass",
    "hill",
    "lawn",
    "liquid",
    "pond",
    "sand",
    "snow",
    "soil",
    "terrain",
    "water",
}
_UNNAMED = {
    "",
    "circle",
    "cone",
    "cube",
    "cylinder",
    "icosphere",
    "mesh",
    "object",
    "plane",
    "sphere",
    "torus",
}
# These are fixed by being set into their neighbours.
_INSET = {
    "arm", "button", "cap", "ear", "eye", "foot", "hair", "hand", "hat", "head", "hub",
    "knob", "leg", "neck", "nose", "tail",
}  # fmt: skip
_FILLINGS = _YIELDING | _UNNAMED | _INSET


def flat_stand_ins(things: Things) -> Iterator[Defect]:
    """Upright, paper-thin figures or pictures that stand free. Rugs lie, and posters have a wall behind them."""
    upright = [
        thing for thing in things.all if thing.item.type != "FONT" and _thin_side(thing.solid) is not None
    ]
    for group in things.groups(upright):
        whole = Solid.join([thing.solid for thing in group])
        if (normal := _thin_side(whole)) is None or all(thing.stage for thing in group):
            continue
        points, tall = whole.sample(128)[0], whole.size[2]
        across = np.ptp(whole.triangles.reshape(-1, 3) @ np.cross(normal, (0, 0, 1)))
        pictured = any(whole.surfaces[slot].pattern == "image" for slot in np.unique(whole.slots))
        if tall < 0.04 * things.size or not (pictured or _fill(whole, normal) < 0.88):
            continue
        others = {other for thing in group for other in things.contacts[thing]} - set(group)
        high = points[points[:, 2] > whole.box[0, 2] + 0.15 * tall]
        reach = max(0.08 * max(tall, across), things.tolerance)
        near = [t for t in things.all if t not in group and t.solid.gap(whole, reach, 1.01 * reach) <= reach]
        backed = any((other.solid.distances(high, 2 * reach) <= reach).mean() > 0.5 for other in near)
        # What is fixed to something but the ground is a fin, a leaf or a sail.
        fixed = others and whole.box[0, 2] > box_of(things.all)[0, 2] + 0.15 * things.size and not pictured
        if not backed and not fixed:
            thickness = np.ptp(whole.triangles.reshape(-1, 3) @ normal)
            what = "a picture on a card" if pictured else "a cut-out"
            message = (
                f"{listed(group)}: {what} of {lengths(np.array([across, tall]))}, {length(thickness)} thick."
            )
            yield Defect("flat_stand_in", f"{message} It vanishes from the side.", names(group))


def floating(things: Things, brief: str) -> Iterator[Defect]:
    """Groups that touch nothing which holds them up, unless they fly, move, glow or are far up."""
    wish = sentence_with(_WEIGHTLESS, brief)
    if not things.all or (wish and not re.search(_DENIED, wish, re.IGNORECASE)):
        return
    groups, quote = things.groups(), sentence_with(_GROUNDED, brief)
    staged = any(thing.stage for thing in things.all)
    # Without a floor the ground is Z = 0 if the brief speaks of one, and else the lowest point.
    ground = 0.0 if quote and not staged else float(box_of(things.all)[0, 2])
    held = [g for g in groups if box_of(g)[0, 2] <= ground + things.tolerance or any(t.stage for t in g)]
    support = [thing.solid for group in held for thing in group]
    for group in groups:
        if group in held or any(map(_belongs_aloft, (things,) * len(group), group)):
            continue
        whole = Solid.join([thing.solid for thing in group])
        gap = float(whole.box[0, 2] - ground)
        for solid in support:
            gap = whole.gap(solid, limit=gap)
        if gap < 3 * whole.size.max():
            yield Defect(
                "floating",
                f"{listed(group)}: in mid-air, {length(gap)} from any support.",
                names(group),
                quote,
            )


def interpenetrating(things: Things) -> Iterator[Defect]:
    """Differently named things of like size, of which one lies a fifth or more inside the other."""
    volumes: dict[str, float] = defaultdict(float)
    for group in things.named_groups():
        volumes[group[0].stem] = max(volumes[group[0].stem], float(np.prod(np.ptp(box_of(group), axis=0))))
    reported: set[tuple[str, str]] = set()
    for small, touching in things.contacts.items():
        for large in touching:
            pair = small.stem, large.stem
            if pair in reported or small.stem == large.stem or large.stage or {*pair} & _FILLINGS:
                continue
            own = float(np.prod(small.solid.size))
            # A small member of a larger thing, such as a peg or an eye, is set into its neighbour on purpose.
            if (
                not 0.5 * volumes[small.stem] <= own <= np.prod(large.solid.size)
                or own < 0.02 * volumes[large.stem]
            ):
                continue
            if (
                np.sort(small.solid.size)[1] > 0.4 * small.solid.size.max()
                and (share := share_inside(small.solid, large.solid)) >= 0.2
            ):
                reported.add(pair)
                message = f"{share:.0%} of {small.item.name!r} lies inside {large.item.name!r}."
                yield Defect("interpenetrating", message, names([small, large]))


def share_inside(one: Solid, other: Solid) -> float:
    """The share of one solid's volume that lies inside another."""
    steps = (np.arange(400)[:, None] + 0.5) * (0.8191725134, 0.6710436067, 0.5497004779) % 1
    points = one.box[0] + steps * one.size
    points = points[one.contains(points)]
    return float(other.contains(points).mean()) if len(points) >= 40 else 0.0


def _belongs_aloft(things: Things, thing: Thing) -> bool:
    if any(surface.emission > 0.5 for surface in thing.solid.surfaces) or thing.item.type == "FONT":
        return True
    return any(
        {"animation", "rigid_body"} & item.facts.keys()
        or {w.removesuffix("s") for w in words_of(item.name)} & _AIRBORNE
        for item in (thing.item, *things.scene.ancestors(thing.item))
    )


def _thin_side(solid: Solid) -> np.ndarray | None:
    """The level direction in which a solid is all but flat, if it has one."""
    points = solid.triangles[:: len(solid.triangles) // 2000 + 1].reshape(-1, 3)
    level = points[:, :2] - points[:, :2].mean(axis=0)
    axes = np.linalg.eigh(level.T @ level)[1].T
    thin, wide = np.ptp(axes @ level.T, axis=1)
    return np.append(axes[0], 0) if thin < 0.03 * min(wide, solid.size[2]) else None


def _fill(solid: Solid, normal: np.ndarray) -> float:
    """How much of its upright rectangle a flat solid fills."""
    along, corners = np.cross(normal, (0, 0, 1)), solid.triangles.reshape(-1, 3)
    spans = [np.linspace(values.min(), values.max(), 26)[1:-1] for values in (corners @ along, corners[:, 2])]
    front = (corners @ normal).min() - 1
    origins = np.array([front * normal + a * along + (0, 0, z) for a in spans[0] for z in spans[1]])
    return float(np.isfinite(solid.cast(origins, normal)).mean())
