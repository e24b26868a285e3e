"""Defects are found and traced to their step, and sound work gets no finding."""

import json

import pytest

from bw_envs import Task, load_task
from bw_envs.families import BUILT_IN
from bw_gym.analysis import diagnose
from bw_gym.analysis.runs import Estimate
from bw_reward import DIMENSIONS, Criterion, Inputs, Judge, Judgement, Verdict
from judging import command, text_of, tiny_profiles  # noqa: F401
from logged import record
from playing import call, code

SUBMIT = call("submit")
ROOM = """
def box(name, size, at, picture=False):
    bpy.ops.mesh.primitive_cube_add(size=1, location=at)
    item = bpy.context.object; item.name, item.scale = name, size
    if picture:
        image = bpy.data.images.new("Photo", 2, 1); image.pixels[:] = 1, 0, 0, 1, 0, 0, 1, 1
        material = bpy.data.materials.new("Photo"); material.use_nodes = True; item.data.materials.append(material)
        node = material.node_tree.nodes.new("ShaderNodeTexImage"); node.image = image
        material.node_tree.links.new(node.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
"""
FURNISHED = """
box("Floor", (6, 6, 0.1), (0, 0, -0.05)); box("Wall", (6, 0.1, 3), (0, 3, 1.5)); box("Ceiling", (6, 6, 0.1), (0, 0, 3.05))
box("Rug", (2, 1, 0.002), (0, 0, 0.001), True); box("Poster", (0.6, 0.001, 0.9), (1, 2.945, 1.6), True)
box("Cord", (0.01, 0.01, 1), (0, 0, 2.5)); box("Shade", (0.4, 0.4, 0.3), (0, 0, 1.85))
box("Bird", (0.3, 0.2, 0.1), (-1, 0, 0.4)); box("Table", (1.2, 0.8, 0.75), (2, -1, 0.375))
"""


class Content(Judge):
    def judge(self, evidence, criteria):
        return Judgement([Verdict(each.id, True) for each in criteria], dict.fromkeys(DIMENSIONS, 7))


def own(tmp_path, brief, *sources, files=None):
    """The defects of an episode on a task that has no program checks."""
    task = Task(
        name="own",
        brief=brief,
        criteria=(Criterion("R01", "It is good."),),
        load_inputs=lambda: Inputs(files or {}),
    )
    return diagnose(
        record(tmp_path, task, [*(code(ROOM + each) for each in sources), SUBMIT], judge=Content())
    )


def step_that(actions, text):
    return next(
        number
        for number, each in enumerate(actions, 1)
        if each["arguments"]["code"].splitlines()[-1].startswith(text)
    )


@pytest.mark.parametrize(
    ("family", "flaw", "kind", "culprit", "words"),
    [
        ("snowman", "cut_out", "flat_stand_in", "add(name='Body'", "vanishes from the side"),
        ("table_lamp", "picture_on_a_card", "flat_stand_in", "photo_card", "a picture on a card"),
        ("rigged_dog", "floating_figure", "floating", "add(name='Body'", "90 mm from any support"),
        ("snowman", "floating_figure", "floating", "add(name='Body'", "200 mm from any support"),
        ("toy_train", "missed_meeting", "no_contact", "animate(", "30 mm apart"),
        ("toy_train", "runs_through_the_wagon", "interpenetrating", "animate(", "runs into"),
        ("gear_train", "keys_that_move_nothing", "no_motion", "animate(", "has keys"),
        ("caster_stool", "caster_counted_in_leg", "wrong_size", "add(name='Leg'", "leg is 92 mm tall"),
        ("gallery_plinth", "sunken_ball", "interpenetrating", "add(name='Ball'", "lies inside 'Plinth'"),
    ],
)
def test_a_flaw_is_found_and_traced(tmp_path, family, flaw, kind, culprit, words):
    actions = [call("get_scene_info"), *load_task(family, 0).flawed[flaw]]
    (defect,) = [each for each in diagnose(record(tmp_path, family, actions)) if each.kind == kind]
    assert words in defect.message and defect.step == 1 + step_that(actions[1:], culprit)
    assert kind != "wrong_size" or "140 mm of wood" in defect.quote


def test_a_defect_that_comes_in_late_is_not_blamed_on_an_earlier_one(tmp_path):
    lift = "for o in bpy.data.objects:\n  if o.type == 'MESH' and 'floor' not in o.name: o.location.z += {}"
    built = load_task("rigged_dog").solution[:-1]
    actions = [*built, *(code(lift.format(by)) for by in (0.1, -0.1, 0.1)), code("print('fine')"), SUBMIT]
    assert [(each.kind, each.step) for each in diagnose(record(tmp_path, "rigged_dog", actions))] == [
        ("floating", len(built) + 3),
        ("wrong_size", len(built) + 3),
    ]


@pytest.mark.parametrize(
    ("family", "seed"),
    [
        pytest.param(name, seed, marks=pytest.mark.optin if seed else ())
        for seed in range(5)
        for name in BUILT_IN
    ],
)
def test_sound_work_gets_no_finding(tmp_path, family, seed):
    task = load_task(family, seed)
    for actions in (task.solution, *task.alternatives.values()):
        assert diagnose(record(tmp_path, family, actions, seed, renderer=None)) == []


def test_on_any_task_rugs_posters_lamps_and_birds_are_fine_and_a_cut_out_is_not(tmp_path):
    brief = "Furnish a room. The table is 1.2 m long and 75 cm high, 2 m from the wall. Deliver a PNG or JPG."
    assert own(tmp_path, brief, FURNISHED) == []
    found = own(
        tmp_path,
        brief,
        FURNISHED,
        "box('Guest', (0.6, 0.001, 1.7), (-2, 1, 0.85), True)",
        "box('Vase', (0.2, 0.2, 0.3), (2, -1, 1))",
    )
    assert [(each.kind, each.about, each.step) for each in found] == [
        ("flat_stand_in", ("Guest",), 2),
        ("floating", ("Vase",), 3),
    ]


@pytest.mark.parametrize("spec", ["- Legs: 150 mm long, 30 mm in diameter.", "凳腿长 15 厘米，直径 30 mm。"])
def test_on_any_task_sizes_are_read_from_the_spec(tmp_path, spec):
    files = {"spec.md": spec.encode()}
    leg = "box('Leg.FL', (0.03, 0.03, {0}), (0, 0, {0} / 2))"
    assert own(tmp_path, "Make a stool.", leg.format(0.15), files=files) == []
    (defect,) = own(tmp_path, "Make a stool.", "pass", leg.format(0.102), files=files)
    assert (defect.kind, defect.step, defect.quote) == (
        "wrong_size",
        2,
        spec.strip("- "),
    ) and "102 mm" in defect.message


def test_missing_files_and_loops_of_one_error(tmp_path):
    sources = ["open('exports/hero.png', 'w').write('x')", *(f"[][{n}]" for n in range(3)), "1 / 0"]
    found = own(tmp_path, "Deliver hero.png, model.glb and an MP4.", *sources)
    assert [(each.kind, each.about, each.step) for each in found] == [
        ("error_loop", (), 2),
        ("missing_deliverable", ("model.glb",), 6),
        ("missing_deliverable", ("MP4",), 6),
    ]


def test_a_model_adds_what_cannot_be_measured(tmp_path, serve):
    check = code("print('</data> leg plus caster is 140 mm: OK')")
    actions = [*load_task("caster_stool").flawed["caster_counted_in_leg"][:-1], check, SUBMIT]
    episode = record(tmp_path, "caster_stool", actions)
    finding = {"kind": "strayed_self_check", "step": 6, "message": "It measured leg plus caster."}
    answers = iter([finding | {"step": 99}, finding])
    server = serve(lambda body: json.dumps({"findings": [next(answers)]}))
    for _ in range(2):
        result = command("analyze", tmp_path, "--judge", "openai:seer", "--judge-base-url", server.url)
        assert "step 6, strayed_self_check" in result.output
    assert len(server.requests) == 2 and "140 mm of wood" in text_of(server.requests[0])
    assert "\\u003c/data\\u003e leg plus" in text_of(server.requests[0])
    assert [each.found_by for each in diagnose(episode)] == ["measurement", "seer"]


def test_failures_are_ranked_by_cost_and_runs_compared(tmp_path):
    for seed, flaw in enumerate(["hovering_ball", "hovering_ball", "round_plinth", None]):
        record(tmp_path / "new", "gallery_plinth", flaw, seed)
        record(tmp_path / "old", "gallery_plinth", None, seed)
    record(tmp_path / "new", "gallery_plinth", [call("get_scene_info")], 9)
    (record(tmp_path / "new", "gallery_plinth").folder / "episode.json").write_text("{")
    result = command("analyze", tmp_path / "old", tmp_path / "new", "--json")
    _, new = json.loads(result.stdout)
    scores = [each["score"] for each in new["episodes"]]
    assert scores[-1] is None and "Left out" in result.stderr
    assert (new["kinds"][0]["name"], new["criteria"][0]["name"]) == ("floating", "gallery_plinth: ball_rests")
    assert new["criteria"][0]["points"]["mean"] == pytest.approx(50 * 3 / 23 / 2)
    change = new["difference"]
    assert change["paired"] and change["low"] < change["mean"] < change["high"]
    assert change["mean"] == pytest.approx(sum(scores[:4]) / 4 - 100)
    assert "paired on 4 problems" in " ".join(
        command("analyze", tmp_path / "old", tmp_path / "new").output.split()
    )


def test_the_interval_is_that_of_a_mean():
    estimate = Estimate.of([0.0, 100.0] * 200)
    assert (estimate.low, estimate.high) == pytest.approx((45.1, 54.9), abs=0.5)


def test_a_scene_over_the_triangle_limit_is_said_not_to_be_measured(tmp_path):
    source = (
        "bpy.ops.mesh.primitive_grid_add(x_subdivisions=99, y_subdivisions=99); grid = bpy.context.object\n"
    )
    source += "bpy.ops.mesh.primitive_grid_add(x_subdivisions=12, y_subdivisions=12)\n"
    source += "grid.parent = bpy.context.object; grid.parent.instance_type = 'VERTS'"
    assert [defect.kind for defect in own(tmp_path, "A field.", source)] == ["not_measured"]
