"""Scenes for the benchmarks. Each has a mesh object `Subject` with the material `Paint`, a sun and a camera."""

_TOOLS = """
import bmesh, math, random
random.seed(0)
S = bpy.context.scene
def link(name, data, at=(0, 0, 0)):
    item = bpy.data.objects.new(name, data); item.location = at; S.collection.objects.link(item)
    return item
def material(name):
    made = bpy.data.materials.new(name); made.use_nodes = True
    made.node_tree.nodes["Principled BSDF"].inputs[0].default_value = *(random.random() for _ in "rgb"), 1
    return made
paints = [material("Paint"), *(material("Other") for _ in range(11))]
def mesh(make, paint=0, **options):
    bm, data = bmesh.new(), bpy.data.meshes.new("Mesh")
    make(bm, **options); bm.to_mesh(data); data.materials.append(paints[paint % 12])
    return data
def crowd(count, segments):
    side = math.ceil(count ** 0.5)
    ball = mesh(bmesh.ops.create_uvsphere, u_segments=segments, v_segments=segments // 2 + 1, radius=4 / side)
    for n in range(count):
        data = ball.copy(); data.materials[0] = paints[n % 12]
        link("Subject" if n == 0 else f"Part {n}", data, (10 * (n % side + 0.5) / side - 5, 10 * (n // side + 0.5) / side - 5, 4 / side))
def nodes(item, *kinds):
    tree = bpy.data.node_groups.new("Nodes", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"): tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    chain = [tree.nodes.new(kind) for kind in ("NodeGroupInput", *kinds, "NodeGroupOutput")]
    for a, b in zip(chain, chain[1:]): tree.links.new(a.outputs[0], b.inputs[0])
    item.modifiers.new("Nodes", "NODES").node_group = tree
    return tree, chain
S.camera = link("Camera", bpy.data.cameras.new("Camera"), (0, -14, 10)); S.camera.rotation_euler.x = 0.93
link("Sun", bpy.data.lights.new("Sun", "SUN")).rotation_euler.x = 0.6
"""


def crowd(count, segments=16):
    """Balls that each have a mesh of their own, of `segments` squared triangles."""
    return f"{_TOOLS}crowd({count}, {segments})"


def grid(side):
    """One mesh of `2 * side ** 2` triangles."""
    return (
        f"{_TOOLS}link('Subject', mesh(bmesh.ops.create_grid, x_segments={side}, y_segments={side}, size=5))"
    )


SCENES = {
    "small (10 objects)": crowd(10),
    "typical (255 objects, 123,000 triangles)": crowd(255, 22),
    "6,000 objects": crowd(6000, 8),
    "2.4 million triangles in one mesh": grid(1096),
    "100,000 instances": _TOOLS
    + """
crowd(4, 16)
field = link("Field", mesh(bmesh.ops.create_grid, x_segments=315, y_segments=316, size=5))
tree, (_, place, _) = nodes(field, "GeometryNodeInstanceOnPoints")
pebble = tree.nodes.new("GeometryNodeMeshIcoSphere"); pebble.inputs[0].default_value = 0.015
tree.links.new(pebble.outputs[0], place.inputs["Instance"])
""",
    "heavy geometry nodes": _TOOLS
    + """
crowd(4, 16)
land = link("Land", mesh(bmesh.ops.create_grid, 1, x_segments=8, y_segments=8, size=5))
tree, (_, finer, shift, _) = nodes(land, "GeometryNodeSubdivideMesh", "GeometryNodeSetPosition")
finer.inputs[1].default_value = 6
tree.links.new(tree.nodes.new("ShaderNodeTexNoise").outputs[1], shift.inputs["Offset"])
""",
    "a rig": _TOOLS
    + """
body = link("Subject", mesh(bmesh.ops.create_uvsphere, u_segments=200, v_segments=100, radius=3))
rig = bpy.context.view_layer.objects.active = link("Rig", bpy.data.armatures.new("Rig"))
bpy.ops.object.mode_set(mode="EDIT")
for n in range(100):
    bone = rig.data.edit_bones.new(f"B{n}"); bone.head.z, bone.tail.z = 0.06 * n - 3, 0.06 * n - 2.94
    bone.parent = rig.data.edit_bones[n - 1] if n else None
bpy.ops.object.mode_set(mode="OBJECT")
for n, bone in enumerate(rig.pose.bones):
    body.vertex_groups.new(name=bone.name).add([v.index for v in body.data.vertices if 0 <= v.co.z + 3 - 0.06 * n < 0.06], 1, "REPLACE")
    for frame in (1, 250): bone.rotation_quaternion.x = frame / 20000; bone.keyframe_insert("rotation_quaternion", frame=frame)
body.modifiers.new("Rig", "ARMATURE").object = rig
""",
    "a long simulation (200 bodies)": _TOOLS
    + """
crowd(201, 8)
for n, item in enumerate(o for o in list(S.objects) if o.name.startswith("Part")):
    item.location.z += n / 50
    with bpy.context.temp_override(object=item): bpy.ops.rigidbody.object_add()
with bpy.context.temp_override(object=link("Floor", mesh(bmesh.ops.create_grid, 1, size=6))): bpy.ops.rigidbody.object_add(type="PASSIVE")
for frame in range(1, 200): S.frame_set(frame)
""",
}

STEPS = {
    "move one object": "bpy.data.objects['Subject'].location.x += 0.01",
    "edit a mesh": """
import numpy
points = bpy.data.objects['Subject'].data.attributes['position'].data
values = numpy.empty(3 * len(points), 'f'); points.foreach_get('vector', values)
values[2::3] += 0.01; points.foreach_set('vector', values); points.id_data.update()
""",
    "change a material": """
color = bpy.data.materials['Paint'].node_tree.nodes['Principled BSDF'].inputs[0].default_value
color[0] = (color[0] + 0.1) % 1
""",
    "change the frame": "bpy.context.scene.frame_set(bpy.context.scene.frame_current + 1)",
    "only read": "print(len(bpy.data.objects))",
    "add 200 objects": """
import bmesh
for n in range(200):
    bm, data = bmesh.new(), bpy.data.meshes.new('New')
    bmesh.ops.create_cube(bm, size=0.1); bm.to_mesh(data)
    item = bpy.data.objects.new(f'New {len(bpy.data.meshes)}', data); item.location = n % 20 / 2 - 5, n // 20 - 5, 2
    bpy.context.scene.collection.objects.link(item)
""",
}
