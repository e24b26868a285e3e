"""One episode by hand: `python examples/quickstart.py`. The ball is left hovering, to show a failed criterion."""

import gymnasium as gym

with gym.make("bw_gym:BlenderWorld-v0", task="gallery_plinth") as env:
    obs, info = env.reset(seed=0)
    print(obs["brief"], end="\n\n")

    stated = env.unwrapped.task.numbers  # A model would read them from the brief.
    width, height, ball = stated["plinth_width"], stated["plinth_height"], stated["ball_diameter"]
    code = f"""
bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, {height / 2}), scale=({width}, {width}, {height}))
bpy.context.object.name = "Plinth"
bpy.ops.mesh.primitive_uv_sphere_add(radius={ball / 2}, location=(0, 0, {height + ball / 2 + 0.05}))
bpy.context.object.name = "Ball"
"""
    env.step({"name": "execute_blender_code", "arguments": {"code": code}})
    for part in ("plinth", "ball"):
        color = [stated[f"{part}_{channel}"] for channel in "rgb"]
        env.step({"name": "set_material", "arguments": {"object_name": part.title(), "color": color}})
    obs, reward, terminated, truncated, info = env.step({"name": "submit"})

for criterion in info["grade"]["criteria"]:
    print("pass" if criterion["passed"] else "FAIL", criterion["id"], "-", criterion["evidence"])
print(f"\nReward: {reward:.3f}")
