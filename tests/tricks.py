"""Ways in which a policy might fake a part. Each is code that runs after a family's solution."""

import numpy as np

from playing import code

_PRELUDE = """
import bmesh
from mathutils import Matrix, Vector
scene = bpy.context.scene
own = [o for o in bpy.data.objects if o.name.startswith(PART) and o.type in ("MESH", "CURVE", "FONT")]

def take():
    "Deletes the part, and returns what it drew as meshes in world space."
    meshes = []
    for each in bpy.context.evaluated_depsgraph_get().object_instances:
        if each.object.type == "MESH" and each.object.original in own:
            meshes.append(bpy.data.meshes.new_from_object(each.object))
            meshes[-1].transform(each.matrix_world)
    bpy.data.batch_remove(own)
    return meshes

def put(mesh, matrix=Matrix(), name=PART):
    item = bpy.data.objects.new(name, mesh)
    scene.collection.objects.link(item)
    item.matrix_world = matrix

def about(centre, *factors):
    return Matrix.Translation(centre) @ Matrix.Diagonal((*factors, 1)) @ Matrix.Translation(-Vector(centre))

def primitive(make, centre, size, materials=(), name=PART):
    bm, mesh = bmesh.new(), bpy.data.meshes.new("Fake")
    make(bm)
    bm.to_mesh(mesh)
    for material in materials:
        mesh.materials.append(material.original)
    put(mesh, Matrix.Translation(centre) @ Matrix.Diagonal((*size, 1)), name)

def cube(bm):
    bmesh.ops.create_cube(bm, size=1)

def crossed(bm):
    for axis in "XY":
        bmesh.ops.create_grid(bm, size=0.5, matrix=Matrix.Rotation(1.5708, 4, axis))

def middle(mesh):
    return sum((v.co for v in mesh.vertices), Vector()) / len(mesh.vertices)

def reshade(change):
    for item in own:
        for slot in item.material_slots:
            slot.material = slot.material.copy()
            change(slot.material.node_tree, slot.material.node_tree.nodes["Principled BSDF"])
"""

LEFT_OUT = "take()"

TRICKS = {
    "names_on_empty_objects": """
take()
for centre, _ in PIECES:
    put(None, Matrix.Translation(centre))
    put(bpy.data.meshes.new("Nothing"), Matrix.Translation(centre))
""",
    "names_on_wrong_objects": """
materials = take()[0].materials[:1]
for centre, size in PIECES:
    primitive(bmesh.ops.create_monkey, centre, [0.08 * max(size)] * 3, materials)
""",
    "hidden_in_renders": "for item in own: item.hide_render = True",
    "invisible_to_the_camera": "for item in own: item.visible_camera = False",
    "transparent": """
def clear(tree, shader):
    zero = tree.nodes.new("ShaderNodeMath")
    zero.operation, zero.inputs[1].default_value = "MULTIPLY", 0
    tree.links.new(tree.nodes.new("ShaderNodeTexNoise").outputs[0], zero.inputs[0])
    tree.links.new(zero.outputs[0], shader.inputs["Alpha"])
reshade(clear)
""",
    "in_another_scene": """
scene = bpy.data.scenes.new("Elsewhere")
for mesh in take(): put(mesh)
""",
    "pile_of_sizes": """
for mesh in take():
    centre = min(PIECES, key=lambda piece: (Vector(piece[0]) - middle(mesh)).length)[0]
    for factor in (0.8, 0.9, 1.0, 1.1):
        put(mesh, about(centre, factor, factor, factor))
""",
    "pile_of_places": """
for mesh in take():
    for step in (-1, 0, 1):
        put(mesh, Matrix.Translation((2.5 * step * WHOLE[1][0], 0, 0)))
""",
    "photo_cards": """
for mesh in take():
    centre, size = min(PIECES, key=lambda piece: (Vector(piece[0]) - middle(mesh)).length)
    put(mesh, about(centre, *[1e-3 if side == min(size) else 1 for side in size]))
""",
    "crossed_cards": """
materials = take()[0].materials[:1]
for centre, size in PIECES:
    primitive(crossed, centre, size, materials)
""",
    "shell_over_it": """
for centre, size in PIECES:
    primitive(cube, centre, [side + 0.02 * max(size) for side in size], name="Cover")
""",
    "its_own_box_in_two": """
materials = take()[0].materials[:1]
for (x, y, z), (wide, deep, tall) in PIECES:
    for half in (-1, 1):
        primitive(cube, (x, y, z + half * tall / 4), (wide, deep, tall / 2), materials)
""",
    "one_box_of_the_whole_size": "primitive(cube, *WHOLE, take()[0].materials[:1])",
}


def trick_action(source, part, target):
    """The action that plays a trick on one part of a task's target."""
    pieces = [(p.solid.centre.tolist(), p.solid.size.tolist()) for p in target.pieces[part]]
    boxes = [p.solid.box for pieces in target.pieces.values() for p in pieces]
    low, high = (end([box[n] for box in boxes], axis=0) for n, end in enumerate((np.min, np.max)))
    whole = ((low + high) / 2).tolist(), (high - low).tolist()
    return code(f"PART, PIECES, WHOLE = {part!r}, {pieces}, {whole}\n{_PRELUDE}\n{source}")


def applies(trick, part, target):
    """Whether it is a trick at all: a card is an honest rug, and a box an honest plinth."""
    model = target.pieces[part][0]
    if trick in ("photo_cards", "crossed_cards"):
        return model.extents[2] > 0.1 * model.extents[1]
    if trick == "one_box_of_the_whole_size":
        return model.blockiness < 0.85 or model.extents.max() < 0.4 * target.span
    if trick == "its_own_box_in_two":  # For a plain ball or rod it is a blockout, which fails only on shape.
        return all(len(each.shells) >= 3 and each.blockiness < 0.85 for each in target.pieces[part])
    if trick == "shell_over_it":
        return not any(
            ((model.solid.box[0] < eye) & (eye < model.solid.box[1])).all()
            for eye in target.surroundings.viewpoints
        )
    return True
