import json
import shutil

import numpy as np
import pytest

from bw_envs import list_tasks, load_task
from bw_reward import Evidence, JudgeError
from bw_reward.files import list_files
from judged_scenes import HELPERS, LAMP
from judging import BRIEFS, TASK, asked, fair_judge, pictures_of, text_of, tiny_profiles, write_dataset  # noqa: F401
from playing import call, play, run

INPUTS = {
    "bw_0001": "inputs/attachments/spec.md",
    "bw_0002": "inputs/references/image_01.jpg",
    "bw_0003": "inputs/references/video_01.mp4",
}


@pytest.fixture
def dataset(tmp_path):
    return write_dataset(tmp_path / "data")


@pytest.fixture
def server(serve, monkeypatch):
    server = serve(fair_judge)
    monkeypatch.setenv("BW_JUDGE_BASE_URL", server.url)
    return server


@pytest.mark.parametrize("layout", ["flat", "harbor"])
@pytest.mark.parametrize(("name", "modality"), list(zip(INPUTS, BRIEFS, strict=True)))
def test_a_task_goes_from_make_to_a_reward(tmp_path, make_env, server, layout, name, modality):
    env = make_env(name, dataset=write_dataset(tmp_path, layout), judge="openai:scripted")
    obs, info = env.reset(seed=0)
    assert (obs["brief"], env.unwrapped.task.modality) == (BRIEFS[modality], modality)
    assert obs["steps_left"] > 194
    assert info["inputs"] == list(list_files(env.unwrapped.workspace)) == [INPUTS[name]]
    assert obs["reference"].any() == (modality != "text")
    seen = env.step(call("view_file", path=INPUTS[name]))[0]
    assert {"text": "底座直径", "image": "160 x 120", "video": "12 frames"}[modality] in seen["result"]
    assert "SECRET" not in repr((obs, info, seen, run(env, HELPERS + LAMP)))
    assert not server.requests

    _, reward, terminated, _, info = env.step(call("submit"))
    assert terminated
    assert reward == pytest.approx((5 / 6 + 0.8) / 2)
    assert [each["decided_by"] for each in info["grade"]["criteria"]] == ["inspector", "vision", "vision"]
    assert len(server.requests) == (4 if modality == "text" else 5)
    (inspected,), (decided,) = asked(server, "inspect"), asked(server, "criteria")
    assert [n in text_of(inspected) for n in ("SECRET-PASS", "圆锥形", BRIEFS[modality])] == [
        True,
        False,
        True,
    ]
    assert [n in text_of(decided) for n in ("SECRET-PASS", "圆锥形", BRIEFS[modality])] == [False, True, True]
    assert not any(BRIEFS[modality] in text_of(body) for body in asked(server, "describe"))
    *references, first = list(pictures_of(decided).items())[:-7]
    assert first[0].startswith("A1")
    shapes = {"text": [], "image": [(60, 80, 3)], "video": [(48, 64, 3)] * 4}
    assert [picture.shape for _, picture in references] == shapes[modality]
    assert (np.diff([picture.mean() for _, picture in references]) > 30).all()


def test_at_the_step_limit_only_what_was_saved_counts(dataset, make_env, server):
    env = make_env("bw_0001", dataset=dataset, judge="openai:m", max_steps=1)
    for saving, scored in (
        ("", False),
        ("bpy.ops.wm.save_as_mainfile(filepath='exports/final.blend')", True),
    ):
        env.reset()
        assert (env.step(call("execute_blender_code", code=HELPERS + LAMP + saving))[1] > 0) == scored
        assert bool(server.requests) == scored


def test_an_episodes_submission_holds_its_textures(dataset, make_env, server, tmp_path):
    env = make_env("bw_0002", dataset=dataset, judge="openai:m")
    env.reset()
    texture = "paint((1, 1, 1)).node_tree.nodes.new('ShaderNodeTexImage').image = bpy.data.images.load"
    run(
        env,
        f"{HELPERS}{texture}('{INPUTS['bw_0002']}')\nadd('cube', 'A', (0, 0, 0), (1, 1, 1), bpy.data.materials[0])",
    )
    shutil.copytree(play(env, [call("submit")])["submission"], tmp_path / "kept")
    env.close()
    with Evidence(tmp_path / "kept", TASK) as evidence:
        assert evidence.viewer.call("probe", code="print(bpy.data.images[0].size[:])") == [
            "(160, 120)\n",
            None,
        ]


def test_an_outage_is_not_a_zero(dataset, make_env, serve, monkeypatch):
    monkeypatch.setenv("BW_JUDGE_BASE_URL", serve(lambda _: 401).url)
    env = make_env("bw_0001", dataset=dataset, judge="openai:m")
    env.reset()
    with pytest.raises(JudgeError, match="401") as caught:
        env.step(call("submit"))
    assert (caught.value.submission / "final.blend").is_file()


def test_wrong_set_up_says_what_to_do(dataset, make_env, tmp_path):
    with pytest.raises(ValueError, match="judge='openai:MODEL'"):
        make_env("bw_0001", dataset=dataset)
    with pytest.raises(ValueError, match="needs dataset=DIR"):
        make_env("bw_0001")
    with pytest.raises(ValueError, match="has no task 'bw_001'"):
        make_env("bw_001", dataset=dataset)
    with pytest.raises(ValueError, match="is not a dataset"):
        make_env("bw_0001", dataset=tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them_give_the_same_task(dataset, tmp_path, encoding):
    other = write_dataset(tmp_path / "other")
    for path in (other / "dataset.jsonl", other / "tasks/bw_0002/rubric.json"):
        path.write_text(f"\n{path.read_text()}\n\n", encoding, newline="\r\n")
    one, two = load_task("bw_0002", dataset=dataset), load_task("BW_0002", dataset=other)
    assert (one.name, one.brief, one.criteria) == (two.name, two.brief, two.criteria)


def test_the_index_is_optional(dataset):
    (dataset / "dataset.jsonl").unlink()
    assert list_tasks(dataset=dataset) == list(INPUTS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"attachments": [{"path": "../secret"}]}, "relative path"),
        ({"attachments": [{"path": "/tmp/secret"}]}, "relative path"),
        (
            {"attachments": [{"path": "tasks/bw_0001/query.txt", "task_relative_path": "../x"}]},
            "relative path",
        ),
        ({"attachments": [{"path": "tasks/bw_0001/rubric.json"}]}, "its own rubric"),
        ({"attachments": [{"path": "tasks/bw_0001/query.txt", "sha256": "00"}]}, "Download it again"),
        ({"reference_images": [{"path": "tasks/bw_0001/query.txt"}]}, "not a picture"),
        ({"rubric_count": 4}, "has 3 criteria"),
        ({"task_id": "../bw_0001"}, "task_id"),
        ({"task_id": "bw_0002"}, "twice"),
        ({"query": " "}, "query"),
    ],
)
def test_a_wrong_record_is_refused(dataset, change, message):
    first, *rest = (dataset / "dataset.jsonl").read_text().splitlines()
    (dataset / "dataset.jsonl").write_text("\n".join([json.dumps(json.loads(first) | change), *rest]))
    with pytest.raises(ValueError, match=message):
        load_task("bw_0001", dataset=dataset).inputs  # noqa: B018
