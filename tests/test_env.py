"""Resets, endings, infos and options."""

import json
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import bw_gym
from bw_envs import load_task
from bw_reward import DIMENSIONS, Evidence, Judge, JudgeError, Judgement, grade
from playing import call, code, objects, play, run


def test_reset_gives_the_brief_the_inputs_and_the_references(make_env):
    env = make_env("table_lamp", frame_size=64)
    obs, info = env.reset(seed=4)
    assert obs in env.observation_space and obs["reference"].any() and obs["steps_left"] == 50
    assert (info["task"], info["variant"]) == ("table_lamp", 4)
    assert all((env.unwrapped.workspace / path).is_file() for path in info["inputs"])
    assert [picture.shape[0] for picture in info["references"]] == [448, 768, 768]
    assert not make_env().reset()[0]["reference"].any()


def test_options_pick_the_problem_and_seeds_draw_from_a_list(make_env):
    env = make_env(["caster_stool", "gallery_plinth"], renderer=None)
    assert {env.reset(seed=seed)[1]["task"] for seed in range(8)} == {"caster_stool", "gallery_plinth"}
    obs, info = env.reset(seed=1, options={"task": "bar_chart", "variant": np.int64(7)})
    assert (info["task"], info["variant"], obs["brief"]) == ("bar_chart", 7, load_task("bar_chart", 7).brief)
    assert len({env.reset()[1]["variant"] for _ in range(3)}) == 3


def test_the_reward_comes_at_submit_and_nothing_hidden_comes_before(make_env):
    env = make_env()
    seen = [env.reset(seed=0)]
    task = env.unwrapped.task
    for action in task.solution[:-1]:
        obs, reward, terminated, truncated, info = env.step(action)
        assert (reward, terminated, truncated) == (0, False, False)
        seen.append((obs, info))
    assert not any(criterion.text in repr(seen) for criterion in task.criteria)
    _, reward, terminated, truncated, info = env.step(call("submit"))
    assert (reward, terminated, truncated) == (1.0, True, False)
    assert (info["grade"]["judge"], info["grade"]["profile"]) == ("local", "fast")
    assert json.loads(json.dumps(info["grade"])) == info["grade"]
    submission = Path(info["submission"])
    with Evidence(submission, task) as evidence:
        assert grade(evidence).to_dict() == info["grade"]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(call("submit"))
    env.reset()
    assert not submission.exists()


def test_a_built_in_task_submits_itself_at_max_steps(make_env):
    steps = load_task("gallery_plinth").solution[:-1]
    env = make_env("gallery_plinth", max_steps=len(steps))
    env.reset(seed=0)
    obs, reward, terminated, truncated, _ = [env.step(action) for action in steps][-1]
    assert (obs["steps_left"], reward, terminated, truncated) == (0, 1.0, True, False)


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (code("pass"), "no final.blend"),
        (code("open('exports/final.blend', 'w').write('junk')"), "cannot be opened"),
    ],
)
def test_without_a_usable_file_the_score_is_zero(make_env, action, reason):
    env = make_env(replace(load_task("caster_stool"), auto_submit=False), max_steps=1)
    env.reset()
    _, reward, terminated, _, info = env.step(action)
    assert (reward, terminated) == (0, True) and reason in info["grade"]["unusable"]


def test_submit_clears_what_lies_in_its_way(env):
    run(env, "import os; os.makedirs('exports/final.blend/x'); os.makedirs('exports/final.blend@')")
    assert play(env, env.unwrapped.task.solution)["grade"]["perfect"]


@pytest.mark.parametrize("answer", [RuntimeError("down"), Judgement([], dict.fromkeys(DIMENSIONS, 11))])
def test_a_failing_judge_leaves_the_episode_unscored(make_env, answer):
    class Broken(Judge):
        def judge(self, evidence, criteria):
            if isinstance(answer, Exception):
                raise answer
            return answer

    env = make_env(judge=Broken())
    env.reset(seed=0)
    with pytest.raises(JudgeError) as caught:
        play(env, env.unwrapped.task.solution)
    task = env.unwrapped.task
    env.close()
    assert str(caught.value.submission) in str(caught.value)
    with Evidence(caught.value.submission, task) as evidence:
        assert grade(evidence).perfect


def test_the_same_seed_and_actions_give_the_same_episode(make_env):
    source = """
import os, random, uuid, numpy as np
from mathutils import noise
values = random.random(), np.random.rand(), np.random.default_rng().random(), random.Random().random(), noise.random()
bpy.ops.mesh.primitive_uv_sphere_add(location=values[:3], rotation=values[2:])
print(values, uuid.uuid4(), os.getcwd(), bpy.context.object, hash("a"))
"""

    def episode(seed):
        env = make_env()
        env.reset(seed=seed)
        steps = [env.step(action) for action in (code(source), code(source), call("submit"))]
        return [(obs["result"], obs["scene"], obs["frame"].tobytes(), reward) for obs, reward, *_ in steps]

    first = episode(1)
    assert first == episode(1)
    assert len({first[0][0], first[1][0], episode(2)[0][0]}) == 3


def test_renderers(make_env):
    frames = {}
    for renderer in ("solid", "cycles", None):
        env = make_env(renderer=renderer, frame_size=48, render_mode="rgb_array")
        env.reset(seed=0)
        obs = run(env, "bpy.ops.mesh.primitive_cube_add(); bpy.ops.object.light_add(type='SUN')")
        assert set(objects(obs)) == {"Cube", "Sun"} and (env.render() == obs["frame"]).all()
        frames[renderer] = obs["frame"]
    assert not frames[None].any() and frames["solid"].std() > 10 < frames["cycles"].std()
    assert (frames["solid"] != frames["cycles"]).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "caster_stol"}, "caster_stool"),
        ({"task": []}, "empty"),
        ({"judge": "gpt"}, "judge"),
        ({"renderer": "eevee"}, "renderer='eevee'"),
        ({"frame_size": 10**6}, "frame_size"),
        ({"max_steps": 0}, "max_steps"),
        ({"step_timeout": -1}, "step_timeout"),
        ({"sandbox": None}, "sandbox"),
    ],
)
def test_wrong_set_up_is_refused_at_once(make_env, options, message):
    with pytest.raises(ValueError, match=message):
        make_env(**options)


def test_a_wrong_reset_leaves_the_episode_running(env):
    with pytest.raises(ValueError, match="varient"):
        env.reset(options={"varient": 1})
    assert run(env, "print(1)")["result"] == "1\n"


def test_messages_for_a_chat_loop(make_env):
    env = make_env("table_lamp")
    obs, info = env.reset(seed=0)
    (message,) = bw_gym.to_messages(obs, info)
    assert obs["brief"] in message["content"][0]["text"]
    assert sum(part["type"] == "image_url" for part in message["content"]) == 4
    obs, _, _, _, info = env.step(code("print('hi')"))
    assert bw_gym.to_messages(obs, info, tool_call_id="7")[0] == {
        "role": "tool",
        "tool_call_id": "7",
        "content": "hi\n",
    }
