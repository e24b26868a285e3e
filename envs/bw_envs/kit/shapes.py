"""Objects, built in two ways."""

import math
from typing import Any

import bmesh
import bpy
from mathutils import Euler, Matrix

from bw_envs.kit.materials import material


def shell(segments: int, kind: str, size: list[float], points: Any = (), taper: float = 1.0) -> Any:
    """Returns a closed bmesh of the given form."""
    bm = bmesh.new()
    if kind == "box":
        bmesh.ops.create_cube(bm, size=1)
    elif kind == "cylinder":
        bmesh.ops.create_cone(bm, cap_ends=True, segments=segments, radius1=0.5, radius2=taper / 2, depth=1)
    elif kind == "sphere":
        bmesh.ops.create_uvsphere(bm, u_segments=segments, v_segments=segments // 2, radius=0.5)
    elif kind == "lathe":
        profile = [bm.verts.new((radius, 0, z)) for radius, z in points]
        edges = [bm.edges.new((profile[n - 1], profile[n])) for n in range(1, len(profile))]
        bmesh.ops.spin(bm, geom=profile + edges, axis=(0, 0, 1), angle=math.tau, steps=segments)
        bmesh.ops.remove_doubles(bm, verts=bm.verts, dist=1e-5)
    else:
        front, back = ([bm.verts.new((x, side * size[1] / 2, z)) for x, z in points] for side in (-1, 1))
        sides = [(front[n - 1], back[n - 1], back[n], front[n]) for n in range(len(points))]
        for corners in (front, back, *sides):
            bm.faces.new(corners)
    if not points:
        bm.transform(Matrix.Diagonal((*size, 1)))
    bmesh.ops.recalc_face_normals(bm, faces=bm.faces)
    return bm


def tube(name: str, segments: int, size: list[float], points: Any) -> Any:
    """Returns a capped curve through the points."""
    curve = bpy.data.curves.new(name, "CURVE")
    curve.dimensions, curve.use_fill_caps = "3D", True
    curve.bevel_depth, curve.bevel_resolution = size[0] / 2, segments // 8
    spline = curve.splines.new("POLY")
    spline.points.add(len(points) - 1)
    for point, place in zip(spline.points, points, strict=True):
        point.co = (*place, 1)
    return curve


def smooth_mesh(name: str, bm: Any) -> Any:
    """Turns a bmesh into a mesh that is smooth but for its creases."""
    mesh = bpy.data.meshes.new(name)
    bm.to_mesh(mesh)
    mesh.shade_smooth()
    mesh.set_sharp_from_angle(angle=math.radians(25))
    return mesh


def link(name: str, data: Any) -> Any:
    """Adds an object to the scene."""
    item = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(item)
    return item


def add(name: str, form: dict, at: list[float], turn: list[float], bevel: float, look: dict) -> Any:
    """Adds a shape at its true size, with a live bevel."""
    is_tube = form["kind"] == "tube"
    data = tube(name, 32, form["size"], form["points"]) if is_tube else smooth_mesh(name, shell(40, **form))
    data.materials.append(material(**look))
    item = link(name, data)
    item.location, item.rotation_euler = at, [math.radians(angle) for angle in turn]
    if bevel:
        edges = item.modifiers.new("Bevel", "BEVEL")
        edges.width, edges.segments, edges.harden_normals = bevel, 3, True
    return item


def add_unapplied(name: str, form: dict, at: list[float], turn: list[float], bevel: float, look: dict) -> Any:
    """Adds a shape as triangles, under a moved parent, with a scale and a rotation that are not applied."""
    if form["kind"] == "tube":
        curve = link(name, tube(name, 16, form["size"], form["points"]))
        bm = bmesh.new()
        bm.from_mesh(curve.to_mesh())
        bpy.data.objects.remove(curve)
    else:
        bm = shell(24, **form)
    if bevel:
        creases = [edge for edge in bm.edges if edge.calc_face_angle(0) > 0.6]
        bmesh.ops.bevel(
            bm, geom=creases, offset=bevel, segments=2, profile=0.5, affect="EDGES", clamp_overlap=True
        )
    bmesh.ops.triangulate(bm, faces=bm.faces)
    unapplied = Matrix.Rotation(math.pi / 2, 4, "X") @ Matrix.Diagonal((0.5, 2.0, 0.25, 1))
    mesh = smooth_mesh(name, bm)
    mesh.transform(unapplied.inverted())
    mesh.materials.append(material(**look, grouped=True))
    root = bpy.data.objects.get("Assembly") or link("Assembly", None)
    root.location, root.rotation_euler = (0.3, -0.2, 0.1), (0, 0, 0.7)
    item = link(name, mesh)
    item.parent = root
    place = Matrix.LocRotScale(at, Euler([math.radians(angle) for angle in turn]), None)
    item.matrix_basis = root.matrix_basis.inverted() @ place @ unapplied
    return item


def named(*parts: str) -> list[Any]:
    """The objects that are named for these parts, or for any if none is given."""
    objects = [item for item in bpy.context.scene.objects if item.type in ("MESH", "CURVE", "FONT")]
    wanted = [part.lower() for part in parts]
    return [item for item in objects if not parts or item.name.lower().split(".")[0].split("_")[0] in wanted]
