"""Materials, built in two ways."""

from typing import Any

import bpy


def material(
    name: str, color: list[float], grain: bool = False, grouped: bool = False, **finish: float
) -> Any:
    """Returns the Principled material of that name. A `grouped` one has its shader inside a node group."""
    if name in bpy.data.materials:
        return bpy.data.materials[name]
    made = bpy.data.materials.new(name)
    made.use_nodes = True
    tree = made.node_tree
    shader = tree.nodes["Principled BSDF"]
    if grouped:
        holder = tree.nodes.new("ShaderNodeGroup")
        holder.node_tree = bpy.data.node_groups.new(name, "ShaderNodeTree")
        holder.node_tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
        tree.nodes.remove(shader)
        tree.links.new(holder.outputs[0], tree.nodes["Material Output"].inputs["Surface"])
        tree = holder.node_tree
        shader, swatch = tree.nodes.new("ShaderNodeBsdfPrincipled"), tree.nodes.new("ShaderNodeRGB")
        swatch.outputs[0].default_value = (*color, 1)
        tree.links.new(swatch.outputs[0], shader.inputs["Base Color"])
        tree.links.new(shader.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    else:
        made.diffuse_color = shader.inputs["Base Color"].default_value = (*color, 1)
    shader.inputs["Emission Color"].default_value = (*color, 1)
    sockets = {"transmission": "Transmission Weight", "emission": "Emission Strength"}
    for setting, value in finish.items():
        shader.inputs[sockets.get(setting, setting.title())].default_value = value
    if grain:
        kinds = ("NewGeometry", "Mapping", "TexNoise", "ValToRGB")
        place, stretch, noise, ramp = (tree.nodes.new(f"ShaderNode{kind}") for kind in kinds)
        stretch.inputs["Scale"].default_value = (1.5, 22, 5)
        for stop, position, shade in zip(ramp.color_ramp.elements, (0.3, 0.7), (0.7, 1.2), strict=True):
            stop.position, stop.color = position, (*(shade * channel for channel in color), 1)
        for source, target in ((place, stretch), (stretch, noise), (noise, ramp), (ramp, shader)):
            tree.links.new(source.outputs[0], target.inputs[0])
    return made
