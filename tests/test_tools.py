"""Each tool, and malformed calls."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bw_gym
from blender_server import Fault
from bw_envs import load_task
from bw_gym import toolbox
from bw_reward import media
from playing import call, code, objects, play, run

JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
FIELDS = sorted({name for tool in toolbox.table().values() for name in tool.schema["properties"]})
CALLS = st.fixed_dictionaries(
    {"name": st.sampled_from(list(toolbox.table())) | JSON},
    optional={"arguments": st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=3) | JSON},
)


def answer(env, name, **arguments):
    obs, _, _, _, info = env.step(call(name, **arguments))
    assert info["error"] is None, obs["result"]
    return json.loads(obs["result"])


def test_schemas_describe_every_tool():
    schemas = {each["function"]["name"]: each["function"] for each in bw_gym.tool_schemas()}
    assert len(schemas) == 12 and all(each["description"] for each in schemas.values())
    assert schemas["get_object_info"]["parameters"]["required"] == ["object_name"]


@pytest.mark.parametrize(
    "action",
    [
        '\ufeff {"name": "execute_blender_code", "arguments": {"code": "print(2)"}}\r\n',
        np.str_('{"name": "execute_blender_code", "arguments": "{\\"code\\": \\"print(2)\\"}"}'),
        {
            "type": "function",
            "function": {"name": "execute_blender_code", "arguments": '{"code": "print(2)"}'},
        },
        call("execute_blender_code", code="\ufeffx = 2\r\n\r\nprint(x)\r\n", user_prompt="a stool"),
    ],
)
def test_calls_as_models_send_them(env, action):
    assert env.step(action)[0]["result"] == "2\n"


@pytest.mark.parametrize(
    ("action", "hint"),
    [
        (None, "NoneType"),
        ("make a cube", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        (" " * 1_000_001, "longer than"),
        ({"arguments": {}}, "The tools are"),
        (call("fly"), "no tool named 'fly'"),
        (call("execute_blender_code", script="1"), "takes code"),
        (call("add_primitive", shape="cube", size=[1, float("nan"), 1]), "size.1"),
        (call("delete_object", object_name="Nothing\0"), "no object named"),
        (call("render", views=["top"] * 4, frames=[1] * 5), "at most"),
        (call("render", views=[[1, 1, 1, 1, 1, 1]]), "must differ"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_malformed_calls_cost_a_step_and_say_why(env, action, hint):
    obs, reward, terminated, _, info = env.step(action)
    assert (info["error"]["kind"], reward, terminated, obs["steps_left"]) == ("invalid_action", 0, False, 49)
    assert hint in obs["result"] == info["error"]["message"]


@settings(max_examples=400)
@given(CALLS | JSON, st.booleans())
def test_any_value_parses_or_is_an_invalid_action(action, as_text):
    try:
        tool, arguments = toolbox.parse(json.dumps(action) if as_text else action)
    except Fault as fault:
        assert fault.kind == "invalid_action" and fault.message
    else:
        assert set(arguments) == {each.name for each in tool.parameters}


def test_typed_tools_solve_the_plinth(make_env):
    env = make_env("gallery_plinth")
    env.reset(seed=3)
    n = env.unwrapped.task.numbers
    width, height, ball = n["plinth_width"], n["plinth_height"], n["ball_diameter"]
    actions = [
        call("add_primitive", shape="cone", name="Mistake"),
        call("delete_object", object_name="Mistake"),
        call("add_primitive", shape="cube", name="Plinth"),
        call(
            "set_transform", object_name="Plinth", location=[0, 0, height / 2], scale=[width, width, height]
        ),
        call(
            "add_primitive", shape="sphere", name="Ball", size=[ball] * 3, location=[0, 0, height + ball / 2]
        ),
        *(
            call("set_material", object_name=p.title(), color=[n[f"{p}_{c}"] for c in "rgb"])
            for p in ("plinth", "ball")
        ),
        call("submit"),
    ]
    assert play(env, actions)["grade"]["perfect"]


def test_typed_edits_respect_parents_and_shared_meshes(env):
    run(env, "bpy.ops.mesh.primitive_cube_add(location=(1, 0, 0), rotation=(0, 0, 1)); a = bpy.context.object\n"
             "b = a.copy(); b.name, b.parent = 'Child', a; bpy.context.collection.objects.link(b)")  # fmt: skip
    env.step(call("set_transform", object_name="Child", location=[0, 5, 0]))
    found = objects(env.step(call("set_material", object_name="Child", color=[1, 0, 0]))[0])
    assert (
        found["Child"]["location"] == [0, 5, 0]
        and "materials" in found["Child"]
        and "materials" not in found["Cube"]
    )
    assert objects(env.step(call("delete_object", object_name="Cube"))[0])["Child"]["location"] == [0, 5, 0]


def test_object_info_and_measure(env):
    play(env, env.unwrapped.task.solution[:-1])
    leg = answer(env, "get_object_info", object_name="Leg")
    assert leg["modifiers"][0]["segments"] == 3 and "Walnut" in leg["materials"]
    measured = answer(env, "measure", object_names=["Leg", "Seat", "Cushion"])
    assert (
        measured["objects"][0]["size"][2] == pytest.approx(0.14)
        and "Seat" in measured["objects"][0]["touches"]
    )
    assert [gap["gap"] for gap in measured["gaps"]] == pytest.approx([0, 0.034, 0], abs=1e-4)
    assert "'Seat'" in env.step(call("get_object_info", object_name="seat"))[0]["result"]


def test_measure_takes_groups_and_frames(make_env):
    env = make_env("toy_train")
    env.reset(seed=0)
    play(env, env.unwrapped.task.solution[:-1])
    gaps = [
        answer(env, "measure", object_names=["Pivot", "Wagon"], frame=n)["gaps"][0]["gap"] for n in (40, None)
    ]
    assert gaps[0] < 0.001 < 0.2 < gaps[1]


def test_a_large_scene_is_capped_and_paged(env):
    obs = run(
        env, "for n in range(1500): bpy.context.collection.objects.link(bpy.data.objects.new(f'空{n}', None))"
    )
    scene = json.loads(obs["scene"])
    assert scene["omitted"] == 1500 - len(scene["objects"]) > 0 and obs in env.observation_space
    names = []
    while len(names) < 1500:
        names += [item["name"] for item in answer(env, "get_scene_info", offset=len(names))["objects"]]
    assert len(set(names)) == 1500


def test_pictures_show_any_view_and_frame_and_change_nothing(env):
    before = run(
        env,
        """
bpy.ops.mesh.primitive_cube_add(); cube = bpy.context.object
for frame in (9, 1):
    cube.location.x = frame - 1; cube.keyframe_insert("location", frame=frame)
cube.location.z = 0.5  # Not keyed: setting a frame would lose it.
bpy.ops.object.light_add(type="SUN", rotation=(1, 0, 0))
bpy.context.scene.render.engine = "BLENDER_EEVEE_NEXT"
""",
    )
    state = "s = bpy.context.scene; print(len(bpy.data.images), len(bpy.data.objects), s.render.engine, s.cycles.samples)"
    settings = run(env, state)["result"]
    first, last = play(env, [call("render", views=[[0, -9, 0, 0, 0, 0]], frames=[1, 9], size=32, samples=1)])[
        "images"
    ]
    assert first.shape == (32, 32, 3) and first[16, 16, 0] > last[16, 16, 0] + 40
    assert play(env, [call("get_viewport_screenshot", max_size=100, view="top")])["images"][0].shape == (
        100,
        100,
        3,
    )
    after = run(env, state)
    assert (after["result"], after["scene"]) == (settings, before["scene"])


def test_view_file(make_env):
    env = make_env("gear_train")
    env.reset(seed=0)
    obs, _, _, _, info = env.step(call("view_file", path="inputs/motion.mp4", frames=3))
    assert "frames 1, 13, 25" in obs["result"] and len(info["images"]) == 3
    assert env.step(call("view_file", path="inputs"))[0]["result"] == "motion.mp4"
    run(
        env,
        "open('a.txt', 'w', encoding='utf-16').write('凳子\\r\\n' * 5000); open('b.png', 'w').write('no')",
    )
    assert env.step(call("view_file", path="a.txt"))[0]["result"].startswith("凳子\n凳子\n")
    assert env.step(call("view_file", path="a.txt", offset=14_997))[0]["result"] == "凳子\n"
    for path in ("b.png", "missing", "../tmp", __file__, "a\0"):
        assert env.step(call("view_file", path=path))[4]["error"]["kind"] == "invalid_action"


def test_each_call_has_a_fresh_namespace(env):
    run(env, "x = 1")
    assert "NameError" in env.step(code("x"))[0]["result"]


def test_what_is_past_a_limit_is_refused(env):
    run(env, "bpy.ops.mesh.primitive_grid_add(x_subdivisions=99, y_subdivisions=99); grid = bpy.context.object\n"
             "bpy.ops.mesh.primitive_grid_add(x_subdivisions=16, y_subdivisions=16); grid.parent = bpy.context.object\n"
             "grid.parent.name, grid.parent.instance_type = 'Field', 'VERTS'\n"
             "from PIL import Image; Image.new('1', (9000, 9000)).save('huge.png')")  # fmt: skip
    for action, hint in (
        (call("measure", object_names=["Field"]), "5000000 triangles"),
        (call("measure", object_names=["Field"] * 21), "at most 20"),
        (call("view_file", path="huge.png"), "80000000 pixels"),
        (call("render", size=2049), "2048"),
        (call("render", size=2048, frames=[1, 2, 3, 4, 5]), "at most"),
    ):
        obs, _, _, _, info = env.step(action)
        assert info["error"]["kind"] == "invalid_action" and hint in obs["result"]


def test_a_video_or_a_brief_past_its_limit_is_refused(monkeypatch):
    video = media.encode_video([np.zeros((16, 16, 3), np.uint8)] * 4, 24)
    monkeypatch.setattr(media, "MAX_VIDEO_FRAMES", 3)
    with pytest.raises(media.MediaError, match="more than 3 frames"):
        media.read_clip(video, 2)
    with pytest.raises(ValueError, match="65536 characters"):
        replace(load_task("caster_stool"), brief="x" * 65_537)


def test_materials_and_text_past_their_limits_are_left_out(env):
    run(env, "file = open('long.txt', 'w'); file.truncate(2**26 + 1); file.close()")
    assert "too long to show" in env.step(call("view_file", path="long.txt"))[0]["result"]
    source = "bpy.ops.mesh.primitive_cube_add()\n"
    source += "for _ in range(43): bpy.context.object.data.materials.append(bpy.data.materials.new('M'))"
    scene = json.loads(run(env, source)["scene"])
    assert (len(scene["materials"]), scene["materials_omitted"]) == (40, 3)
