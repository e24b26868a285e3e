"""What can be measured on any submission, for both judges. Lengths are in Blender units."""

import contextlib
import json
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from blender_server.geometry.solid import Solid, clusters, near_pairs
from blender_server.limits import capped
from bw_reward.errors import UnusableSubmission
from bw_reward.scene import Scene, SceneObject
from bw_reward.views.geometric import plan
from bw_reward.views.subject import Subject

if TYPE_CHECKING:
    from bw_reward.evidence import Evidence

_MAX_OBJECTS = 60
_MAX_LISTED = 12
_MAX_CONTACT_TRIANGLES = 1_500_000
_MAX_CONTACT_PAIRS = 50_000
_FLAT = 0.02
# Uneven, so that a motion which repeats is not caught at the same point each time.
_MOMENTS = (0, 0.19, 0.43, 0.71, 1)


def measure(evidence: "Evidence") -> dict[str, Any]:
    """Returns the facts by section. Each list says how much it leaves out."""
    scene, project = evidence.scene, evidence.viewer.call("project")
    del project["texture_hashes"]
    objects = list(scene.objects.values())
    largest = sorted(scene.bodies, key=lambda item: -np.linalg.norm(np.ptp(item.box, axis=0)))
    materials = {name: look for item in scene.bodies for name, look in _materials(item).items()}
    facts = {
        "settings": scene.settings | {k: capped(v) if isinstance(v, list) else v for k, v in project.items()},
        "counts": {
            "objects_by_type": Counter(item.type for item in objects),
            "triangles": scene.triangle_count,
            "instances": len(evidence.subject.boxes),
            "modifiers": Counter(m["type"] for item in objects for m in item.facts.get("modifiers", ())),
            "meshes_not_in_render": capped([o.name for o in objects if o.type == "MESH" and not o.parts]),
        },
        "sizes": {
            "subject_bounds": _rounded(evidence.subject.box),
            "largest_objects": capped([_sized(item) for item in largest], _MAX_OBJECTS),
        },
        "materials": capped([{"name": name} | look for name, look in materials.items()], 2 * _MAX_LISTED),
        "lights": capped([_picked(item, "location", "rotation_deg", "light") for item in scene.lights]),
        "cameras": capped(
            [_picked(o, "location", "rotation_deg", "camera") for o in objects if o.type == "CAMERA"]
        ),
        "contacts": _contacts(scene, _tolerance(evidence.subject)),
        "flatness": _flatness(evidence),
        "motion": _motion(evidence),
        "rigs": capped([_rig(item, objects) for item in objects if item.type == "ARMATURE"]),
    }
    return json.loads(json.dumps(facts), parse_constant=lambda _: None)


def _tolerance(subject: Subject) -> float:
    """The gap that counts as contact: small beside the subject, and beside its usual part."""
    parts = np.linalg.norm(np.ptp(subject.boxes[subject.chosen], axis=1), axis=1)
    usual = float(np.median(parts)) if len(parts) else 0
    return max(min(0.004 * subject.radius, 0.02 * usual), 1e-4)


def _contacts(scene: Scene, tolerance: float) -> dict[str, Any]:
    """Groups of objects that touch. The group that reaches lowest is taken for the ground."""
    if scene.triangle_count > _MAX_CONTACT_TRIANGLES:
        return {"not_measured": f"over {_MAX_CONTACT_TRIANGLES} triangles"}
    found = [(item.name, solid) for item in scene.bodies if (solid := Solid.of(item.parts))]
    solids = [solid for _, solid in found]
    pairs = near_pairs(np.array([solid.box for solid in solids]), tolerance)
    if any(number == _MAX_CONTACT_PAIRS for number, _ in enumerate(pairs)):
        return {"not_measured": f"over {_MAX_CONTACT_PAIRS} pairs of objects overlap"}
    groups = sorted(clusters(solids, tolerance), key=lambda group: min(solids[n].box[0, 2] for n in group))
    base = Solid.join([solids[n] for n in groups[0]]) if len(groups) > 1 else None
    detached = [
        {
            "objects": capped([found[n][0] for n in group], 4),
            "gap": round(Solid.join([solids[n] for n in group]).gap(base), 4),
            "lowest_z": round(min(solids[n].box[0, 2] for n in group), 4),
        }
        for group in groups[1 : 1 + _MAX_LISTED]
        if base
    ]
    return {
        "tolerance": round(tolerance, 5),
        "touching_groups": len(groups),
        "apart_from_lowest_group": detached,
    }


def _flatness(evidence: "Evidence") -> dict[str, Any]:
    """How much of the first view is taken up by flat things that face it, as a photo on a card does."""
    subject = evidence.subject
    own = subject.scene.camera
    look = subject.look(own if own and np.isfinite(own.matrix).all() else plan(subject)[0].view)
    owners = look.raster.owner
    cards = []
    for index, pixels in Counter(owners[owners >= 0].tolist()).most_common():
        item = subject.scene.bodies[index]
        points = _points(item)
        if len(points) < 3:
            continue
        _, spread, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
        if spread[2] < _FLAT * spread[1] and abs(axes[2] @ look.view.matrix[:3, 2]) > 0.7:
            pictured = any(surface.pattern == "image" for part in item.parts for surface in part.surfaces)
            cards.append(
                {"name": item.name, "share": round(pixels / owners.size, 3), "image_texture": pictured}
            )
    return {
        "share_of_view_with_geometry": round(float((owners >= 0).mean()), 3),
        "share_of_view_on_flat_pictures": round(sum(c["share"] for c in cards if c["image_texture"]), 3),
        "flat_objects_facing_camera": capped(cards),
    }


def _motion(evidence: "Evidence") -> dict[str, Any]:
    """What really moves, as against what has keyframes."""
    scene = evidence.scene
    first, last = scene.settings["frame_range"]
    frames = sorted({first + round(moment * (last - first)) for moment in _MOMENTS})
    travel: dict[str, float] = {}
    changing: set[str] = set()
    with contextlib.closing(evidence.new_viewer()) as viewer:
        try:
            start = viewer.survey(frame=frames[0]).objects
            before = {name: _points(item) for name, item in start.items()}
            for frame in frames[1:]:
                for name, item in viewer.survey(frame=frame).objects.items():
                    points = _points(item)
                    if name not in start or _look_of(item) != _look_of(start[name]):
                        changing.add(name)
                    if name in start and len(points) and points.shape == before[name].shape:
                        moved = float(np.linalg.norm(points - before[name], axis=1).max())
                        travel[name] = max(travel.get(name, 0), moved)
        except UnusableSubmission as error:
            return {"not_measured": f"playing the animation failed: {error}"}
    moving = {name: round(far, 4) for name, far in travel.items() if far > 1e-4 * evidence.subject.radius}
    keyed = [name for name, item in scene.objects.items() if "animation" in item.facts]
    return {
        "frames_sampled": frames,
        "moving": capped(
            [{"name": n, "furthest": moving[n]} for n in sorted(moving, key=lambda n: -moving[n])]
        ),
        "changing_otherwise": capped(sorted(changing - moving.keys())),
        "keyed_but_unchanged": capped(
            [name for name in keyed if name not in moving and name not in changing]
        ),
    }


def _points(item: SceneObject) -> np.ndarray:
    """Some hundreds of an object's vertices in the world; the ends of its axes if it has none."""
    found = [item.matrix[:3, 3] + np.vstack([np.zeros(3), item.matrix[:3, :3].T])] if not item.parts else []
    with np.errstate(all="ignore"):
        for part in item.parts[:16]:
            vertices = part.mesh.vertices[:: len(part.mesh.vertices) // 512 + 1].astype(float)
            matrices = part.matrices[:: len(part.matrices) // 16 + 1]
            found += list(vertices @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3])
    points = np.concatenate(found)
    return points[(np.abs(points) < 1e12).all(axis=1)]


def _look_of(item: SceneObject) -> list[Any]:
    return [item.rendered, *(item.facts.get(name) for name in ("triangles", "materials", "light", "camera"))]


def _materials(item: SceneObject) -> dict[str, Any]:
    found = item.facts.get("materials")
    return found if isinstance(found, dict) else {}


def _sized(item: SceneObject) -> dict[str, Any]:
    box = item.box
    entry = _picked(item, "triangles", "instances", "parent")
    entry |= {"size": _rounded(box[1] - box[0]), "centre": _rounded(box.mean(axis=0))}
    return entry | {"materials": capped(list(_materials(item)), 3)}


def _rig(armature: SceneObject, objects: list[SceneObject]) -> dict[str, Any]:
    bones = armature.facts["bones"]
    names = [bone["name"] for bone in bones] if isinstance(bones, list) else []
    bound = [
        {
            "name": item.name,
            "groups_named_for_bones": len(set(names) & set(item.facts.get("vertex_groups", ()))),
        }
        for item in objects
        if any(
            m["type"] == "ARMATURE" and m.get("object") == armature.name
            for m in item.facts.get("modifiers", ())
        )
    ]
    return _picked(armature, "animation") | {
        "bones": capped(names, 2 * _MAX_LISTED),
        "deforms": capped(bound),
    }


def _picked(item: SceneObject, *names: str) -> dict[str, Any]:
    return {name: item.facts[name] for name in ("name", *names) if name in item.facts}


def _rounded(values: np.ndarray) -> list[Any]:
    return (values.round(4) + 0.0).tolist()
