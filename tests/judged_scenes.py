"""Scenes to plan views of and to judge, as code for a worker. `benchmarks/evidence.py` renders them too."""

import shutil

from blender_server.client import Worker

HELPERS = """
import math, random
from mathutils import Vector
scene = bpy.context.scene
random.seed(1)

def paint(color, roughness=0.5, metallic=0.0, grain=0.0):
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    nodes, links = material.node_tree.nodes, material.node_tree.links
    inputs = nodes["Principled BSDF"].inputs
    inputs["Base Color"].default_value = (*color, 1)
    inputs["Roughness"].default_value, inputs["Metallic"].default_value = roughness, metallic
    if grain:
        noise, ramp = nodes.new("ShaderNodeTexNoise"), nodes.new("ShaderNodeValToRGB")
        noise.inputs["Scale"].default_value = grain
        links.new(nodes.new("ShaderNodeNewGeometry").outputs["Position"], noise.inputs["Vector"])
        for stop, share in zip(ramp.color_ramp.elements, (0.5, 1.3)):
            stop.color = (*(share * channel for channel in color), 1)
        links.new(noise.outputs[0], ramp.inputs[0])
        links.new(ramp.outputs[0], inputs["Base Color"])
    return material

meshes = {}
def add(shape, name, at, size, material=None):
    if shape not in meshes:
        getattr(bpy.ops.mesh, f"primitive_{shape}_add")()
        meshes[shape] = bpy.context.object.data
        if shape in ("uv_sphere", "torus"):
            meshes[shape].shade_smooth()
        bpy.data.objects.remove(bpy.context.object)
    item = bpy.data.objects.new(name, meshes[shape].copy())
    item.location, item.scale = at, [side / 2 for side in size]
    item.data.materials.append(material)
    scene.collection.objects.link(item)
    return item

def aimed(data, at, target):
    item = bpy.data.objects.new(data.name, data)
    item.location = at
    item.rotation_euler = (Vector(target) - Vector(at)).to_track_quat("-Z", "Y").to_euler()
    scene.collection.objects.link(item)
    return item

def camera(at, target, lens=50):
    scene.camera = aimed(bpy.data.cameras.new("Camera"), at, target)
    scene.camera.data.lens, scene.camera.data.clip_end = lens, 5000

def light(kind, energy, at, target=(0, 0, 0), size=1):
    lamp = aimed(bpy.data.lights.new("Light", kind), at, target).data
    lamp.energy = energy
    if kind == "AREA":
        lamp.size = size

def sky(color):
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (*color, 1)
"""

LAMP = """
red, steel = paint((0.6, 0.04, 0.03), 0.3), paint((0.8, 0.8, 0.8), 0.25, 1)
add("cylinder", "Base", (0, 0, 0.015), (0.2, 0.2, 0.03), red)
add("cylinder", "Stem", (0, 0, 0.21), (0.016, 0.016, 0.38), steel)
add("cube", "Arm", (0.09, 0, 0.4), (0.2, 0.014, 0.014), steel)
add("uv_sphere", "Joint", (0, 0, 0.4), (0.04, 0.04, 0.04), red)
add("cone", "Shade", (0.19, 0, 0.36), (0.16, 0.16, 0.12), red)
add("cylinder", "Switch", (0.04, -0.05, 0.035), (0.025, 0.025, 0.012), steel)
sky((0.4, 0.42, 0.45))
light("AREA", 40, (-1, -1.2, 1.6))
"""
STUDIO = """
white = paint((0.7, 0.7, 0.7), 0.9)
add("plane", "Floor", (0, 0, 0), (12, 12, 1), white)
add("cube", "Backdrop", (0, 0.6, 2), (12, 0.02, 4), white)
camera((0.5, -1.0, 0.45), (0.07, 0, 0.21))
"""
INTERIOR = """
plaster, wood = paint((0.75, 0.72, 0.66), 0.9), paint((0.35, 0.18, 0.07), 0.4, grain=6)
add("cube", "Floor", (0, 0, -0.05), (6, 5, 0.1), wood)
add("cube", "Ceiling", (0, 0, 2.85), (6, 5, 0.1), plaster)
for name, at, size in (
    ("Wall", (-3, 0, 1.4), (0.1, 5, 2.8)), ("Wall", (0, 2.5, 1.4), (6, 0.1, 2.8)),
    ("Wall", (0, -2.5, 1.4), (6, 0.1, 2.8)), ("Pier", (3, -1.75, 1.4), (0.1, 1.5, 2.8)),
    ("Pier", (3, 1.75, 1.4), (0.1, 1.5, 2.8)), ("Sill", (3, 0, 0.45), (0.1, 2, 0.9)),
    ("Lintel", (3, 0, 2.55), (0.1, 2, 0.5)),
):
    add("cube", name, at, size, plaster)
blue = paint((0.05, 0.15, 0.4), 0.9, grain=25)
add("cube", "Sofa", (0, 1.9, 0.22), (2.2, 0.9, 0.44), blue)
add("cube", "Sofa back", (0, 2.25, 0.6), (2.2, 0.2, 0.6), blue)
add("cube", "Table", (0, 0.4, 0.42), (1.2, 0.7, 0.04), wood)
for x in (-0.55, 0.55):
    add("uv_sphere", "Cushion", (x, 2, 0.6), (0.45, 0.2, 0.4), paint((0.8, 0.5, 0.05), 0.9))
    for y in (0.1, 0.7):
        add("cylinder", "Leg", (x, y, 0.2), (0.05, 0.05, 0.4), wood)
add("uv_sphere", "Vase", (0.2, 0.4, 0.56), (0.18, 0.18, 0.26), paint((0.05, 0.4, 0.3), 0.1))
for shelf in range(4):
    add("cube", "Shelf", (-2.8, 0, 0.5 + 0.45 * shelf), (0.3, 1.6, 0.03), wood)
    for book in range(9):
        cover = paint([random.random() ** 2 for _ in "rgb"])
        add("cube", "Book", (-2.8, -0.6 + 0.13 * book, 0.64 + 0.45 * shelf), (0.2, 0.08, 0.25), cover)
sky((0.7, 0.8, 1))
light("SUN", 4, (5, -1, 3))
light("AREA", 90, (0, 0, 2.75), size=1.5)
camera((2.3, -1.9, 1.5), (-0.8, 1.2, 0.8), 22)
"""
LANDSCAPE = """
add("plane", "Ground", (0, 0, 0), (4000, 4000, 1), paint((0.12, 0.25, 0.05), 0.9, grain=0.4))
add("cube", "Cabin", (0, 0, 1.5), (6, 4, 3), paint((0.4, 0.12, 0.05), grain=2))
add("cone", "Roof", (0, 0, 4), (8.4, 6.4, 2), paint((0.1, 0.1, 0.12)))
add("cube", "Door", (1, -2, 1), (1, 0.1, 2), paint((0.8, 0.75, 0.6)))
add("cylinder", "Pond", (7, -6, 0), (8, 6, 0.1), paint((0.02, 0.1, 0.2), 0.05))
bark, needles = paint((0.15, 0.08, 0.04)), paint((0.02, 0.14, 0.04), 0.8, grain=3)
for _ in range(147):
    turn, far, tall = random.uniform(-0.4, 3.8), random.uniform(9, 32), random.uniform(3, 7)
    x, y = far * math.cos(turn), far * math.sin(turn)
    add("cylinder", "Trunk", (x, y, 0.6), (0.4, 0.4, 1.2), bark)
    add("cone", "Crown", (x, y, 1.1 + tall / 2), (tall / 2.2, tall / 2.2, tall), needles)
sky((0.35, 0.5, 0.85))
light("SUN", 3.5, (-4, -5, 6))
camera((14, -24, 5), (0, 0, 2), 35)
"""

SCENES = {
    "product": LAMP + STUDIO,
    "interior": INTERIOR,
    "landscape": LANDSCAPE,
    "no_camera": LAMP,
}


def build(folder, code):
    """Runs code in an empty scene, and returns `folder`, holding the submission that it makes."""
    with Worker() as worker:
        (worker.workspace / "exports").mkdir()
        _, error = worker.call("probe", timeout=120, code=HELPERS + code)
        assert error is None, error
        if not (worker.workspace / "exports" / "final.blend").exists():
            worker.call("deliver", timeout=120)
        shutil.copytree(worker.workspace / "exports", folder)
    return folder
