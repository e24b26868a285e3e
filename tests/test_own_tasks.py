import json
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blender_server.workspace import populate
from bw_envs import load_task
from bw_envs.documents import read_text
from bw_reward import OpenAIJudge, media
from bw_reward.files import hashes, list_files
from judged_scenes import LAMP, build
from judging import CUBE, asked, command, fair_judge, photo, pictures_of, role, text_of, tiny_profiles  # noqa: F401
from playing import call, objects

RUBRIC = """criteria:
  - criterion: The box is 1 m tall, within 2%.
    importance: major
    evidence_type: scene_summary
  - criterion: 盒子是红色的，与参考图一致。
    importance: detail
    evidence_type: render
"""
FILES = {
    "brief.md": "Make the box red.\n\n请保持尺寸不变，并参照参考图的颜色。\n".encode(),
    "rubric.yaml": RUBRIC.encode(),
    "references/photo.png": media.encode_image(photo(1)),
    "attachments/spec.md": b"Height: 1 m",
}
MODELS = "--model", "author", "--reviewer", "one", "--reviewer", "two"


def written(folder, **changes):
    populate(folder, {name: data for name, data in (FILES | changes).items() if data is not None})
    return folder


def test_a_folder_is_a_task(tmp_path, make_env, serve):
    start = build(tmp_path / "start", CUBE) / "final.blend"
    folder = written(tmp_path / "red_box", **{"start.blend": start, "task.yaml": b"max_steps: 7"})
    env = make_env(str(folder), judge=OpenAIJudge("m", serve(fair_judge).url))
    obs, info = env.reset()
    assert (info["task"], env.unwrapped.task.mode, obs["steps_left"]) == ("red_box", "modify", 7)
    assert list(objects(obs)) == ["Box"]
    names = ["inputs/attachments/spec.md", "inputs/references/photo.png", "inputs/start.blend"]
    assert list(list_files(env.unwrapped.workspace)) == names
    assert env.step(call("submit"))[1] == 0.9
    assert "objects at the start 1" in command("tasks", "check", folder).output
    assert "盒子是红色的" in command("tasks", "show", folder).output
    (folder / "start.blend").write_text("not Blender's")
    with pytest.raises(ValueError, match="1 of 1 tasks failed"):
        command("tasks", "check", folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them_give_the_same_task(tmp_path, encoding):
    rubric = RUBRIC.replace("major", "Major ").replace("criterion:", "Criterion:").replace("  - ", "\n  - ")
    texts = {"Brief.MD": FILES["brief.md"].decode(), "RUBRIC.yml": rubric}
    files = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in texts.items()}
    files |= {
        "References/photo.png": FILES["references/photo.png"],
        "References/Thumbs.db": b"",
        "References/.DS_Store": b"",
    }
    populate(tmp_path / "saved", files)
    clean, saved = load_task(written(tmp_path / "clean")), load_task(tmp_path / "saved")
    assert (saved.brief, saved.criteria, saved.inputs.references) == (
        clean.brief,
        clean.criteria,
        clean.inputs.references,
    )
    assert [(each.id, each.weight) for each in saved.criteria] == [("R01", 3), ("R02", 1)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"brief.md": None}, "has no brief.md"),
        ({"brief.md": b" \n"}, "is empty"),
        ({"brief.md": b"word " * 20_000}, "1 to 65536 characters"),
        ({"brief.txt": b"Another."}, "Keep one"),
        ({"rubric.yaml": None}, "bw-gym rubric"),
        ({"rubric.yaml": b"criteria: ["}, "not valid YAML"),
        ({"rubric.yaml": b" " * (2**25 + 1)}, "larger than 32 MiB"),
        ({"rubric.yaml": b"version https://git-lfs.github.com/spec/v1"}, "git lfs pull"),
        ({"rubric.yaml": RUBRIC.replace("importance", "importanse").encode()}, "needs an importance"),
        ({"rubric.yaml": RUBRIC.replace("render", "eyes").encode()}, "evidence_type"),
        ({"rubric.yaml": (RUBRIC + "    importance_weight: 3").encode()}, "two weights"),
        ({"rubric.yaml": (RUBRIC + "    id: R01").encode()}, "id of its own"),
        ({"rubric.yaml": (RUBRIC + RUBRIC[10:] * 100).encode()}, "at most 200"),
        ({"rubric.yaml": (RUBRIC + "    pass condition: Red.").encode()}, "Write 'pass_condition'"),
        ({"rubric.yaml": (RUBRIC + "    criterion: Another.").encode()}, "has a key twice"),
        ({"references/photo.png": b"text"}, "not a picture"),
        ({"references/notes.pdf": b"%PDF"}, "Move it to attachments"),
        ({f"references/{n}.png": b"" for n in range(33)}, "more than 32 references"),
        ({f"attachments/{n}": b"" for n in range(1001)}, "more than 1000 files"),
        ({"task.yaml": b"max_step: 3"}, "max_step"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_folder_names_its_fault(tmp_path, changes, message):
    with pytest.raises(ValueError, match=message):
        load_task(written(tmp_path, **changes))


def test_the_rubric_cannot_be_linked_into_the_inputs(tmp_path):
    (written(tmp_path) / "attachments/notes").symlink_to(tmp_path / "rubric.yaml")
    with pytest.raises(ValueError, match="must not see"):
        load_task(tmp_path)


@given(
    st.sampled_from(["brief.md", "rubric.yaml", "task.yaml", "references/photo.png"]),
    st.integers(0, 250),
    st.integers(0, 30),
    st.binary(max_size=6) | st.sampled_from([b"&a [*a]", b"\n- ", b": ", b"\t", b"? [a]: b", b"\n---\n"]),
)
def test_a_damaged_folder_loads_or_is_a_value_error(name, place, length, noise):
    whole = FILES.get(name, b"mode: design\nmax_steps: 9\n")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            task = load_task(
                written(Path(scratch), **{name: whole[:place] + noise + whole[place + length :]})
            )
        except ValueError as error:
            assert Path(scratch).name in str(error)
        else:
            assert all(each.text and each.weight in (1, 2, 3) for each in task.criteria)


def test_exported_tasks_load_as_a_dataset(tmp_path):
    data, own = tmp_path / "data", written(tmp_path / "own")
    command("tasks", "export", "gallery_plinth", "dining_refit", own, "--variants", 2, "--output", data)
    assert subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=data).returncode == 0
    originals = [
        load_task(name, variant) for name in ("gallery_plinth", "dining_refit") for variant in (0, 1)
    ]
    for number, original in enumerate([*originals, load_task(own)], 1001):
        task = load_task(f"bw_{number}", dataset=data)
        assert (task.brief, task.mode, task.modality) == (original.brief, original.mode, original.modality)
        assert [(c.text, c.weight) for c in task.criteria] == [(c.text, c.weight) for c in original.criteria]
        assert (hashes(task.inputs.files), task.inputs.start) == (
            hashes(original.inputs.files),
            original.inputs.start,
        )
    assert "bw_1005" in command("tasks", "list", "--dataset", data).output
    for extra, message in (((), "not empty"), (("--variants", 9000), "at most 8999")):
        with pytest.raises(ValueError, match=message):
            command("tasks", "export", "gallery_plinth", "--output", data, *extra)


def test_families_are_listed_and_their_solutions_checked():
    listed = command("tasks", "list", "--split", "test").output
    assert "snowman" in listed
    assert "gallery_plinth" not in listed
    assert "solution" in command("tasks", "check", "gallery_plinth").output


def drafted(word, count):
    item = {
        "pass_condition": "Yes.",
        "fail_condition": "No.",
        "importance": "major",
        "source": "Make the box red.",
    }
    items = [item | {"criterion": f"{word} {n}", "evidence_type": "render"} for n in range(count)]
    return json.dumps({"rubrics": items})


def committee(body):
    retrying = len(body["messages"]) > 2
    answers = {
        "check": '{"problems": []}',
        "draft": drafted("Drafted", 6 if retrying else 5),
        "review": json.dumps({"problems": [f"Remark of {body['model']}"]}),
        "revise": drafted("Revised", 7 if retrying else 23),
    }
    return answers.get(role(body)) or fair_judge(body)


def test_a_rubric_is_drafted_tried_reviewed_revised_and_frozen(tmp_path, serve):
    folder, server = written(tmp_path / "task"), serve(committee)
    arguments = (
        "rubric",
        folder,
        *MODELS,
        "--base-url",
        server.url,
        "--submission",
        build(tmp_path / "try", LAMP),
    )
    with pytest.raises(ValueError, match="--force"):
        command(*arguments)
    command(*arguments, "--force")
    assert [each.text for each in load_task(folder).criteria] == [f"Revised {n}" for n in range(7)]
    assert (folder / "rubric.yaml.1.bak").read_text() == RUBRIC
    assert "Height: 1 m" in text_of(asked(server, "draft")[0])
    assert len(pictures_of(asked(server, "draft")[0])) == 1
    reviews = asked(server, "review")
    assert sorted(body["model"] for body in reviews) == ["one", "two"]
    assert all('"R03","passed":false' in text_of(body) and "Remark" not in text_of(body) for body in reviews)
    assert all(f"Remark of {name}" in text_of(asked(server, "revise")[0]) for name in ("one", "two"))

    for name, old, new in (
        ("rubric.json", "Revised 3", "Eased"),
        ("brief.md", "red", "blue"),
        ("attachments/spec.md", "1", "2"),
    ):
        (folder / name).write_text((folder / name).read_text().replace(old, new))
        with pytest.raises(ValueError, match="changed since the rubric was frozen"):
            load_task(folder)
        command("rubric", folder, "--freeze")
    for name in ("rubric.json", "brief.md"):
        (folder / name).write_text((folder / name).read_text(), "utf-8-sig", newline="\r\n")
    assert load_task(folder).criteria[3].text == "Eased"


def test_no_rubric_is_written_for_faulty_inputs_or_without_two_other_reviewers(tmp_path, serve):
    folder = written(tmp_path, **{"rubric.yaml": None})
    server = serve(
        lambda body: '{"problems": ["Two heights are given."]}' if role(body) == "check" else committee(body)
    )
    for models in (MODELS[:4], (*MODELS[:5], "author"), (*MODELS[:5], "one")):
        with pytest.raises(ValueError, match="at least two reviewers"):
            command("rubric", folder, *models, "--base-url", server.url)
    with pytest.raises(ValueError, match="Two heights are given"):
        command("rubric", folder, *MODELS, "--base-url", server.url)
    assert (len(server.requests), list(folder.glob("rubric*"))) == (1, [])
    command("rubric", folder, *MODELS, "--base-url", server.url, "--despite-problems")
    assert len(load_task(folder).criteria) == 7


def test_a_code_page_is_refused_and_utf_8_is_never_taken_for_one(tmp_path):
    (tmp_path / "brief.md").write_bytes("一张红色的凳子".encode("gb18030"))
    with pytest.raises(ValueError, match="Save it as UTF-8"):
        read_text(tmp_path / "brief.md")
    (tmp_path / "brief.md").write_bytes("Saë Förô-Noçdâgé".encode())
    assert read_text(tmp_path / "brief.md") == "Saë Förô-Noçdâgé"
