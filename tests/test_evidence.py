import json
import multiprocessing
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from blender_server import Fault
from bw_envs import load_task
from bw_reward import Evidence, Inputs, grade, media
from bw_reward.files import show_file
from bw_reward.profiles import PROFILES
from bw_reward.viewer import Viewer
from judged_scenes import SCENES, build
from judging import CUBE, TASK, brightening, photo, tiny_profiles  # noqa: F401
from playing import play

TEXTURED = """
from PIL import Image
import numpy as np, os
os.makedirs("exports/maps")
Image.fromarray(np.tile(np.uint8([[0, 255, 0], [0, 90, 0]]), (8, 4, 1))).save("exports/maps/oak.png")
look = paint((1, 1, 1))
node = look.node_tree.nodes.new("ShaderNodeTexImage")
node.image = bpy.data.images.load(os.path.abspath("exports/maps/oak.png"))
look.node_tree.links.new(node.outputs[0], look.node_tree.nodes["Principled BSDF"].inputs[0])
add("plane", "Card", (0, 0, 1), (4, 4, 1), look).rotation_euler.x = math.pi / 2
camera((0, -4, 1), (0, 0, 1))
sky((1, 1, 1))
"""


def given(**files):
    inputs = Inputs({name.replace("_", "."): data for name, data in files.items()})
    return replace(TASK, load_inputs=lambda: replace(inputs, references=tuple(inputs.files)))


def left_out(evidence):
    return {row["path"]: row["left_out"] for row in evidence.delivered.inventory if "left_out" in row}


@pytest.fixture
def work(tmp_path):
    return build(tmp_path / "work", CUBE)


def test_a_folder_stands_alone_and_needs_no_blender_again(tmp_path, work, monkeypatch):
    task = given(photo_png=media.encode_image(photo(1)))
    (work / "still.png").write_bytes(media.encode_image(photo(2)))
    with Evidence(work, task, folder=tmp_path / "kept") as evidence:
        assert len(evidence.cameras) == 8
        assert not list(evidence.folder.rglob("views/*/*.png"))
        first = [view.png for view in evidence.views()], evidence.facts, evidence.delivered.inventory
    shutil.rmtree(work)
    (tmp_path / "kept").rename(tmp_path / "moved")
    monkeypatch.delattr(Viewer, "call")
    with Evidence.open(tmp_path / "moved") as later:
        assert ([view.png for view in later.views()], later.facts, later.delivered.inventory) == first
        assert (later.task.brief, later.task.criteria) == (task.brief, task.criteria)
        assert np.array_equal(later.references[0].pixels, photo(1))


def _render_all(folder, log):
    real = Viewer.call

    def call(self, operation, /, **arguments):
        with open(log, "a") as file:
            print(operation, file=file)
        return real(self, operation, **arguments)

    Viewer.call = call
    with Evidence.open(folder) as evidence:
        evidence.views()


def test_two_processes_render_each_view_once(tmp_path, work):
    Evidence(work, TASK, folder=tmp_path / "kept").close()
    arguments = tmp_path / "kept", tmp_path / "log"
    both = [multiprocessing.get_context("fork").Process(target=_render_all, args=arguments) for _ in "ab"]
    for each in both:
        each.start()
    for each in both:
        each.join()
    assert [each.exitcode for each in both] == [0, 0]
    assert (tmp_path / "log").read_text().split().count("render") == 8


def test_a_folder_is_never_mixed_up_or_misread(tmp_path, work):
    folder = tmp_path / "kept"
    for _ in range(2):
        Evidence(work, TASK, folder=folder).close()
    with pytest.raises(ValueError, match="another submission or task"):
        Evidence(work, replace(TASK, brief="Other."), folder=folder)
    with pytest.raises(ValueError, match="within the submission"):
        Evidence(work, TASK, folder=work / "evidence")
    with pytest.raises(ValueError, match="another brief"):
        Evidence.open(folder, task=replace(TASK, brief="Other."))
    (folder / "submission/final.blend").unlink()
    with pytest.raises(ValueError, match=r"final\.blend is missing or has been changed"):
        Evidence.open(folder)
    manifest = json.loads((folder / "evidence.json").read_text())
    (folder / "evidence.json").write_text(json.dumps(manifest | {"version": 2}))
    with pytest.raises(ValueError, match="bw-gym-evidence 2"):
        Evidence.open(folder)


def test_the_task_brings_its_program_checks_back(tmp_path, make_env):
    env, task = make_env("gallery_plinth"), load_task("gallery_plinth", 0)
    env.reset(seed=0)
    info = play(env, task.flawed["hovering_ball"])
    Evidence(info["submission"], task, folder=tmp_path / "kept").close()
    with Evidence.open(tmp_path / "kept", task=task) as evidence:
        assert grade(evidence).to_dict() == info["grade"]
    with Evidence.open(tmp_path / "kept") as evidence, pytest.raises(ValueError, match="no program checks"):
        grade(evidence)


def test_every_video_is_sampled_in_order_and_a_broken_one_is_only_listed(work):
    for name, content in {"a.mp4": b"not a video", "b.mp4": brightening(), "c.MP4": brightening(10)}.items():
        (work / name).write_bytes(content)
    with Evidence(work, TASK) as evidence:
        assert left_out(evidence)["a.mp4"].startswith("not a readable video")
        for name in ("b.mp4", "c.MP4"):
            light = [each.pixels.mean() for each in evidence.delivered.frames if each.file == name]
            assert len(light) == 8
            assert (np.diff(light) > 10).all()


def test_chosen_frames_of_a_video_can_be_shown():
    text, frames = show_file("a.mp4", brightening(), 10, 8)
    assert text.endswith("frames 10, 11, 12.")
    assert [frame.mean() for frame in frames] == pytest.approx([200, 220, 240], abs=4)
    with pytest.raises(Fault, match="only 12 frames"):
        show_file("a.mp4", brightening(), 13, 8)


def test_a_disguised_input_is_not_the_authors_render(work):
    source, frames = photo(1, (640, 480)), [photo(n, (64, 48)) for n in range(10, 22)]
    copies = {
        "same.png": media.encode_image(source),
        "one_byte.png": media.encode_image(source) + b"\0",
        "smaller.jpg": media.encode_image(media.shrink(source, 200), "JPEG"),
        "mirrored.png": media.encode_image(source[:, ::-1]),
        "tinted.png": media.encode_image((source * (0.9, 0.7, 0.8)).astype(np.uint8)),
        "trimmed.png": media.encode_image(source[20:-20, 26:-26]),
        "still.png": media.encode_image(frames[5]),
        "clip.mp4": media.encode_video(frames, 12),
    }
    for name, content in (copies | {"own.png": media.encode_image(photo(3))}).items():
        (work / name).write_bytes(content)
    with Evidence(work, given(a_png=copies["same.png"], b_mp4=media.encode_video(frames, 24))) as evidence:
        assert left_out(evidence) == dict.fromkeys(copies, "a copy of an input")
        assert [each.file for each in evidence.delivered.images] == ["own.png"]


def test_a_faithful_render_is_not_taken_for_a_copy(tmp_path, monkeypatch):
    monkeypatch.setitem(PROFILES, "fast", replace(PROFILES["fast"], size=128))
    work = build(tmp_path / "work", SCENES["product"])
    with Evidence(work, TASK) as evidence:
        reference, own = (
            evidence.viewer.call("render", view="camera", size=size, samples=4, square=False)["png"]
            for size in (160, 192)
        )
    (work / "final.png").write_bytes(own)
    with Evidence(work, given(photo_png=reference)) as evidence:
        assert [each.file for each in evidence.delivered.images] == ["final.png"]
    other = build(tmp_path / "other", CUBE + "camera((3, -3, 2), (0, 0, 0.5))")
    (other / "final.png").write_bytes(own)
    with Evidence(other, given(photo_png=reference)) as evidence:
        assert left_out(evidence) == {"final.png": "a copy of an input"}


@pytest.mark.parametrize("saving", ["", 'bpy.ops.wm.save_as_mainfile(filepath="exports/final.blend")'])
def test_textures_are_left_out_by_use_and_found_again_when_their_path_is_broken(tmp_path, saving):
    work = build(tmp_path / "work", TEXTURED + saving)
    (work / "normal_view.png").write_bytes(media.encode_image(photo(1)))
    with Evidence(work, TASK) as evidence:
        assert left_out(evidence) == {"maps/oak.png": "a texture of the scene"}
        assert [each.file for each in evidence.delivered.images] == ["normal_view.png"]
        red, green, blue = evidence.studio.view(evidence.cameras[0]).picture.mean(axis=(0, 1))
        assert green > max(red, blue) + 30
        assert evidence.facts["flatness"]["share_of_view_on_flat_pictures"] == 1


def test_a_long_series_does_not_crowd_out_the_finished_image(work):
    (work / "frames").mkdir()
    for name in ["hero.png", "_test.png", *(f"frames/f{n}.png" for n in range(1, 31))]:
        Image.new("RGB", (8, 8)).save(work / name)
    with Evidence(work, TASK) as evidence:
        shown = [each.file for each in evidence.delivered.images]
    assert shown == ["hero.png", *(f"frames/f{n}.png" for n in (1, 7, 13, 18, 24, 30)), "_test.png"]


def test_sizes_gaps_motion_and_rigs_are_measured(tmp_path):
    code = """
add("cube", "Table", (0, 0, 0.5), (2, 2, 1))
add("cube", "Resting", (0.5, 0, 1.1), (0.2, 0.2, 0.2))
add("cube", "Hovering", (-0.5, 0, 1.35), (0.2, 0.2, 0.2))
scene.frame_end = 20
for name, far in (("Resting", 0.4), ("Hovering", 0)):
    scene.objects[name].keyframe_insert("location", frame=1)
    scene.objects[name].location.y = far
    scene.objects[name].keyframe_insert("location", frame=20)
bpy.ops.object.armature_add()
scene.objects["Table"].modifiers.new("Rig", "ARMATURE").object = bpy.context.object
scene.objects["Table"].vertex_groups.new(name="Bone")
scene.frame_set(1)
"""
    with Evidence(build(tmp_path / "work", code), TASK) as evidence:
        facts = evidence.facts
    assert facts["sizes"]["largest_objects"][0]["size"] == [2, 2, 1]
    assert facts["contacts"]["apart_from_lowest_group"] == [
        {"objects": ["Hovering"], "gap": 0.25, "lowest_z": 1.25}
    ]
    assert facts["motion"]["moving"] == [{"name": "Resting", "furthest": 0.4}]
    assert facts["motion"]["keyed_but_unchanged"] == ["Hovering"]
    assert facts["rigs"][0]["deforms"] == [{"name": "Table", "groups_named_for_bones": 1}]
    assert facts["flatness"]["flat_objects_facing_camera"] == []


def test_importing_and_asking_for_help_load_nothing_heavy():
    code = (
        "import sys, bw_reward, bw_gym.cli; print({'openai', 'numba', 'av', 'PIL', 'bpy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
