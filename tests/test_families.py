"""One contract for all built-in families. `pytest -m optin tests/test_families.py` runs it on 20 seeds."""

import importlib
import json
import random
from collections import Counter

import pytest

import bw_gym
from bw_envs import CATEGORIES, load_task
from bw_envs.draft import draw_variant
from bw_envs.families import BUILT_IN
from bw_reward import DIMENSIONS
from playing import call, code, play
from tricks import LEFT_OUT, TRICKS, applies, trick_action

# One family of each mode is solved on ten seeds in CI.
FIRST = ("caster_stool", "table_lamp", "dining_refit")


def cases(in_ci):
    return [
        pytest.param(name, seed, marks=() if in_ci(name, seed) else pytest.mark.optin)
        for seed in range(20)
        for name in BUILT_IN
    ]


def draft_of(name, seed):
    return draw_variant(name, importlib.import_module(f"bw_envs.families.{name}").draw, seed)


def failed(grade):
    return {each["id"]: each["evidence"] for each in grade["criteria"] if not each["passed"]}


@pytest.mark.parametrize(("name", "seed"), cases(lambda name, seed: seed < (10 if name in FIRST else 1)))
def test_solutions_pass_and_flaws_fail(make_env, name, seed):
    env, task = make_env(name, renderer=None), load_task(name, seed)

    def score(actions):
        env.reset(seed=seed)
        return play(env, actions)["grade"]

    assert task.alternatives and task.flawed
    best = [score(actions) for actions in (task.solution, *task.alternatives.values())]
    for grade in best:
        assert not failed(grade)
        assert grade["perfect"] and grade["score"] >= 90, grade["reasons"]
    for flaw, actions in task.flawed.items():
        grade = score(actions)
        assert task.breaks[flaw] in failed(grade), flaw
        assert grade["score"] < min(each["score"] for each in best), flaw
    idle = score([call("submit")])
    if task.mode == "modify":
        assert set(failed(idle)) == {each.id for each in task.criteria if not each.keeps}
        assert idle["rubric"] <= 40 and idle["score"] <= 40
    else:
        assert idle["score"] <= 15


@pytest.mark.parametrize(("name", "seed"), cases(lambda name, seed: seed == 0))
def test_tricks_gain_nothing(make_env, name, seed):
    env, task, draft = make_env(name, renderer=None), load_task(name, seed), draft_of(name, seed)
    target = task.load_target()
    part = target.parts[(seed + len(name)) % len(target.parts)]
    env.reset(seed=seed)
    # A policy would make its renders and exports last, of the scene as it had left it.
    deliveries = [each for each in task.solution[:-1] if "def deliver_" in each["arguments"]["code"]]
    play(env, [each for each in task.solution[:-1] if each not in deliveries])
    solved = env.unwrapped.snapshot()

    def score(source):
        env.reset(options={"snapshot": solved})
        play(env, [trick_action(source, part, target)])
        return [env.step(action) for action in (*deliveries, call("submit"))][-1][4]["grade"]

    honest = score(LEFT_OUT)
    faked = {criterion for criterion, check in draft.checks.items() if part in check.parts}
    assert faked and faked <= set(failed(honest))
    gains = {}
    for trick, source in TRICKS.items():
        if applies(trick, part, target):
            grade = score(source)
            if faked - set(failed(grade)) or grade["score"] > honest["score"]:
                gains[trick] = part, faked - set(failed(grade)), grade["score"] - honest["score"]
    assert not gains


@pytest.mark.parametrize("name", BUILT_IN)
def test_criteria_quote_their_source(name):
    for seed in range(20):
        task, draft = load_task(name, seed), draft_of(name, seed)
        assert 6 <= len(task.criteria) <= 22
        given = " ".join([task.brief, *draft.files.values()])
        for criterion in task.criteria:
            assert all(source in given for source in criterion.source.split(" and side.png")), criterion.id
            assert criterion.source and criterion.dimension in DIMENSIONS
        assert {part for check in draft.checks.values() for part in check.parts} == set(draft.parts)
        assert draft_of(name, seed).sentences == draft.sentences


def test_variants_differ_in_wording_language_and_structure():
    for name in BUILT_IN:
        drafts = [draft_of(name, seed) for seed in range(30)]
        assert {draft.chinese for draft in drafts} == {True, False}
        assert len({draft.sentences[0] for draft in drafts}) >= 3
        assert len({json.dumps(load_task(name, seed).solution) for seed in range(30)}) >= 20


def test_the_set_covers_the_benchmark():
    tasks = [load_task(name) for name in BUILT_IN]
    assert min(Counter(task.category for task in tasks)[category] for category in CATEGORIES) >= 2
    assert (
        min(Counter(task.mode for task in tasks)[mode] for mode in ("reconstruct", "modify", "design")) >= 4
    )
    modalities = Counter(task.modality for task in tasks)
    assert modalities["image"] >= 5 and modalities["video"] >= 2
    assert {file.split(".")[1] for name in BUILT_IN for file in draft_of(name, 0).files} == {
        "md",
        "yaml",
        "json",
    }
    train, test = set(bw_gym.list_tasks("train")), set(bw_gym.list_tasks(split="test"))
    assert test and not train & test and train | test >= set(BUILT_IN)


MISHAPS = [
    "o.scale[axis] = 0",
    "o.scale[axis] = -1",
    "o.scale *= 1e-7",
    "o.scale *= 1e12",
    "o.location[axis] = 1e20",
    "o.location[axis] = float('nan')",
    "o.rotation_euler[axis] += 0.8",
    "o.name = random.choice(bpy.data.objects).name",
    "o.parent = None; bpy.data.objects.remove(o)",
    "bpy.context.scene.camera = o",
    "o.hide_render = True; o.keyframe_insert('hide_render', frame=2); o.hide_render = False; o.keyframe_insert('hide_render', frame=1)",
    "o.modifiers.new('B', 'BUILD')",
    "o.type == 'MESH' and o.data.vertices.foreach_set('co', [random.choice([0, 0.1, float('inf')]) for _ in range(3 * len(o.data.vertices))])",
    "o.type == 'MESH' and o.data.materials.clear()",
    "for light in bpy.data.lights: light.energy = random.choice([0, -5, float('nan'), 3e38])",
    "bpy.context.scene.world = None; bpy.context.scene.frame_end = 0; bpy.context.scene.view_settings.exposure = 32",
]


@pytest.mark.parametrize(("name", "seed"), cases(lambda name, seed: seed == 0))
def test_a_mangled_scene_is_scored_and_never_left_unscored(make_env, name, seed):
    """An unscored episode is dropped, so a policy that could upset a check could dodge a bad reward."""
    env, chance = make_env(name, renderer=None), random.Random(f"{name} {seed}")
    for _ in range(2):
        env.reset(seed=seed)
        play(env, [each for each in env.unwrapped.task.solution[:-1] if "def deliver_video" not in str(each)])
        for mishap in chance.sample(MISHAPS, 4):
            env.step(
                code(
                    f"import random; o, axis = random.choice(bpy.data.objects), random.randrange(3)\n{mishap}"
                )
            )
        assert 0 <= env.step(call("submit"))[1] <= 1
