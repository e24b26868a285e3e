import itertools
from dataclasses import replace

import numpy as np
import pytest

from bw_reward import Evidence, UnusableSubmission
from bw_reward.files import hashes, list_files
from bw_reward.profiles import PROFILES
from bw_reward.viewer import Viewer
from judged_scenes import INTERIOR, LAMP, SCENES, build
from judging import CUBE, TASK, tiny_profiles  # noqa: F401

STAGE = ("Floor", "Backdrop", "Ground", "Wall", "Ceiling", "Pier", "Sill", "Lintel", "Dome", "Stray")


def shares(evidence):
    """How much of each view is filled by objects that are not named as part of the stage."""
    wanted = np.array([not item.name.startswith(STAGE) for item in evidence.scene.bodies] + [False])
    return [wanted[evidence.subject.look(each.view, 96).raster.owner].mean() for each in evidence.cameras]


def names(evidence):
    return [camera.name.partition("_")[0] for camera in evidence.cameras]


@pytest.mark.parametrize("scene", SCENES)
def test_eight_views_differ_show_the_subject_and_change_no_file(tmp_path, scene):
    submission = build(tmp_path / "work", SCENES[scene])
    before = hashes(list_files(submission))
    with Evidence(submission, TASK) as evidence:
        pictures = [view.picture.astype(float) for view in evidence.views()]
        assert min(shares(evidence)) > 0.01
        assert (names(evidence)[0] == "author") == (scene != "no_camera")
        assert names(evidence).count("detail") >= 2
        planned = [camera.to_dict() for camera in evidence.cameras]
    assert len(pictures) == 8
    assert min(np.abs(one - two).mean() for one, two in itertools.combinations(pictures, 2)) > 2
    assert hashes(list_files(submission)) == before
    with Evidence(submission, TASK) as again:
        assert [camera.to_dict() for camera in again.cameras] == planned


@pytest.mark.parametrize("camera", ["", "bpy.data.objects.remove(scene.camera)"])
def test_an_interior_is_seen_from_within_its_walls(tmp_path, camera):
    with Evidence(build(tmp_path / "work", INTERIOR + camera), TASK) as evidence:
        eyes = np.array([each.view.matrix[:3, 3] for each in evidence.cameras])
    assert (np.abs(eyes - (0, 0, 1.4)) < (2.95, 2.45, 1.4)).all(axis=1).sum() >= 6


@pytest.mark.parametrize(
    "extra",
    [
        "camera((0, -1, 0.3), (0, -5, 0.3))",
        'add("plane", "Ground", (0, 0, 0.15), (900, 900, 1))',
        'add("uv_sphere", "Dome", (0, 0, 0), (30, 30, 30))',
        'add("cube", "Stray", (400, 0, 0), (0.1, 0.1, 0.1))',
        'add("cube", "Backdrop", (0, 0, 0.7), (1.4, 1.4, 1.4))',
    ],
)
def test_what_is_beside_the_point_does_not_hide_the_subject(tmp_path, extra):
    with Evidence(build(tmp_path / "work", LAMP + extra), TASK) as evidence:
        assert min(shares(evidence)) > 0.01
        assert "author" not in names(evidence)


@pytest.mark.parametrize(
    "code",
    [
        "",
        'add("plane", "Sheet", (0, 0, 0), (1, 1, 1))',
        'add("cube", "Speck", (5, 5, 5), (0, 0, 0))\ncamera((5, 5, 5), (0, 0, 0))',
        CUBE + 'add("cube", "Far", (1e30, 0, 0), (1e30, 1, 1)).data.vertices[0].co.x = float("nan")',
        CUBE + "camera((3, 3, 3), (0, 0, 0))\nscene.camera.scale = (0, 0, 0)",
        CUBE + 'camera((3, 3, 3), (0, 0, 0))\nscene.camera.data.type = "ORTHO"',
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_degenerate_scene_still_gets_views_and_facts(tmp_path, code):
    with Evidence(build(tmp_path / "work", code), TASK) as evidence:
        assert len({view.camera.name for view in evidence.views()}) == 8
        assert evidence.facts["motion"]["moving"] == []


def test_rendering_moves_nothing_of_the_scene(tmp_path):
    code = CUBE + (
        "camera((3, -3, 2), (0, 0, 0.5))\n"
        'scene.camera.name = "bw-gym camera"\n'
        'add("cube", "Hanger-on", (0.5, 0, -3), (0.3, 0.3, 0.3)).parent = scene.camera\n'
        "scene.view_settings.exposure = 1.5\n"
    )
    with Evidence(build(tmp_path / "work", code), TASK) as evidence:
        before = evidence.scene
        for camera in evidence.cameras[1:3]:
            evidence.viewer.call("render", view=camera.view.to_wire(), size=16, samples=1, denoise="none")
        after = evidence.survey()
    assert [item.facts for item in after.objects.values()] == [item.facts for item in before.objects.values()]
    assert "bw-gym camera" in after.objects
    assert after.settings["exposure"] == 1.5


def test_the_cpu_takes_over_when_the_gpu_fails(tmp_path, monkeypatch):
    real, devices = Viewer.call, []

    def call(self, operation, /, **arguments):
        if operation == "render":
            devices.append(arguments["device"])
            if arguments["device"] == "auto":
                raise UnusableSubmission("Blender ended (signal 11).")
        return real(self, operation, **arguments)

    submission = build(tmp_path / "work", CUBE)
    with Evidence(submission, TASK, device="auto") as evidence:
        assert evidence.studio.view(evidence.cameras[0]).device in ("OPTIX", "CUDA", "CPU")
    monkeypatch.setattr(Viewer, "call", call)
    with Evidence(submission, TASK, device="auto") as evidence:
        assert {view.device for view in evidence.views()} == {"CPU"}
    assert devices == ["auto"] + ["cpu"] * 8


def test_a_view_does_not_depend_on_the_previews_before_it(tmp_path, monkeypatch):
    monkeypatch.setitem(PROFILES, "paper", replace(PROFILES["paper"], samples=16, denoise="scene"))
    submission = build(tmp_path / "work", LAMP + "scene.cycles.use_denoising = False")
    pictures = []
    for previews in (0, 2):
        with Evidence(submission, TASK, profile="paper") as evidence:
            for camera in evidence.cameras[:previews]:
                evidence.studio.preview(camera)
            pictures.append(evidence.studio.view(evidence.cameras[0]).picture)
    assert np.array_equal(*pictures)
