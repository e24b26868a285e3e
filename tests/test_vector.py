import asyncio
import os
import random
import runpy
import select
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import bw_gym
from blender_server import ServerError
from bw_envs import load_task
from bw_gym.threaded import thread_share
from bw_reward import LocalJudge
from playing import call, code, objects

SUBMIT = call("submit")
CUBE = {"name": "add_primitive", "arguments": {"shape": "cube", "name": "Plinth", "size": [0.5] * 3}}


@pytest.fixture
def make_vec():
    made = []

    def make(num_envs, **options):
        options = {"task": "gallery_plinth", "frame_size": 32} | options
        made.append(gym.make_vec("BlenderWorld-v0", num_envs, **options))
        return made[-1]

    yield make
    for envs in made:
        envs.close()


def assert_same(one, two):
    assert type(one) is type(two)
    if isinstance(one, dict):
        assert one.keys() == two.keys()
        for name in one.keys() - {"submission", "trajectory"}:
            assert_same(one[name], two[name])
    elif isinstance(one, np.ndarray) and one.dtype != object:
        np.testing.assert_array_equal(one, two, strict=True)
    elif isinstance(one, tuple | list | np.ndarray):
        for pair in zip(one, two, strict=True):
            assert_same(*pair)
    else:
        assert one == two


def test_it_matches_sync_vector_env_step_for_step(make_vec):
    native, plain = make_vec(3, max_steps=4), make_vec(3, max_steps=4, vectorization_mode="sync")
    assert isinstance(native.unwrapped, bw_gym.BlenderWorldVectorEnv)
    assert native.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert (native.observation_space, native.action_space) == (plain.observation_space, plain.action_space)
    assert_same(native.reset(seed=5), plain.reset(seed=5))
    actions = [
        CUBE,
        SUBMIT,
        "not JSON",
        code("import random; print('凳子 🪑', random.random(), end='\\0')"),
        code("1 / 0"),
        call("get_viewport_screenshot", max_size=16),
        native.single_action_space.sample(),
    ]
    chance, ended = random.Random(0), 0
    for step in range(14):
        batch = chance.choices(actions, k=3)
        result = native.step(batch)
        assert_same(result, plain.step(batch))
        assert result[0] in native.observation_space
        ended += result[2].sum()
        if step == 8:
            mask = np.array([True, False, True])
            assert_same(native.reset(options={"reset_mask": mask}), plain.reset(options={"reset_mask": mask}))
    assert ended >= 6


def test_workers_of_one_zygote_step_at_the_same_time(make_vec):
    envs = make_vec(2, step_timeout=20)
    envs.reset(seed=0)
    folders = envs.get_attr("workspace")

    def release_once_both_wait():
        while not all((folder / "here").exists() for folder in folders) and not over.wait(0.01):
            pass
        for folder in folders:
            (folder / "go").touch()

    over = threading.Event()
    threading.Thread(target=release_once_both_wait).start()
    wait = "import os, time\nopen('here', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.01)\n"
    obs, *_, info = envs.step([code(wait + "print(os.getppid())")] * 2)
    over.set()
    assert list(info["error"]) == [None, None]
    assert obs["result"][0] == obs["result"][1]


def test_a_hang_and_a_crash_cost_the_others_nothing(make_vec):
    envs = make_vec(3, step_timeout=1)
    envs.reset(seed=0)
    envs.step([CUBE] * 3)
    actions = [code("import time; time.sleep(99)"), code("import os; os.abort()"), code("print('fine')")]
    obs, rewards, terminated, _, info = envs.step(actions)
    assert [error and error["kind"] for error in info["error"]] == ["timeout", "crash", None]
    assert obs["result"][2] == "fine\n"
    assert not rewards.any() and not terminated.any()
    assert all(objects({"scene": scene}).keys() == {"Plinth"} for scene in obs["scene"])


class Fussy(LocalJudge):
    """Waits for another judging to run beside it, and fails on a scene without a plinth."""

    def __init__(self):
        self.together = threading.Barrier(2, timeout=30)

    def judge(self, evidence, criteria):
        self.together.wait()
        if not evidence.scene.bodies:
            raise ConnectionError("the judge is down")
        return super().judge(evidence, criteria)


def test_judgings_run_together_and_a_failed_one_is_nan_not_zero(make_vec):
    envs = make_vec(3, judge=Fussy())
    envs.reset(seed=0)
    envs.step([call("get_scene_info"), CUBE, CUBE])
    _, rewards, terminated, _, info = envs.step([SUBMIT, SUBMIT, CUBE])
    assert np.isnan(rewards[0]) and rewards[1] == info["grade"]["score"][1] / 100 > 0 and rewards[2] == 0
    assert terminated.tolist() == [True, True, False]
    assert info["unscored"].tolist() == [True, False, False]
    assert "the judge is down" in info["unscored_reason"][0]
    obs, rewards, *_ = envs.step([CUBE] * 3)
    assert obs["steps_left"].tolist() == [50, 50, 47] and not rewards.any()
    assert Path(info["submission"][0], "final.blend").stat().st_size


def test_an_autoreset_that_fails_draws_again(make_vec):
    failures = [ServerError("Blender was killed")]

    class Unlucky(gym.Wrapper):
        def reset(self, *, seed=None, options=None):
            if seed is None and failures:
                raise failures.pop()
            return super().reset(seed=seed, options=options)

    envs = make_vec(2, wrap=[Unlucky])
    envs.reset(seed=0)
    envs.step([SUBMIT, CUBE])
    with pytest.warns(UserWarning, match="Blender was killed"):
        assert envs.step([CUBE, CUBE])[0]["steps_left"].tolist() == [50, 48]


def test_reset_options_are_shared_or_per_env(make_vec):
    envs = make_vec(3)
    obs, info = envs.reset(options={"variant": [7, 7, 8], "task": "gallery_plinth"})
    assert info["variant"].tolist() == [7, 7, 8]
    assert list(obs["brief"]) == [load_task("gallery_plinth", variant).brief for variant in (7, 7, 8)]
    before, *_ = envs.step([CUBE, call("get_scene_info"), call("get_scene_info")])
    obs, info = envs.reset(options={"snapshot": envs.call("snapshot")[0]})
    assert list(obs["scene"]) == [before["scene"][0]] * 3 and info["variant"].tolist() == [7] * 3


def test_bad_use_is_refused_before_any_env_moves(make_vec):
    for count in (0, 1.5):
        with pytest.raises(ValueError, match="num_envs"):
            make_vec(count)
    envs = make_vec(2)
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([CUBE, CUBE])
    envs.reset(seed=0)
    for actions in ([CUBE], CUBE, "{}"):
        with pytest.raises(ValueError, match="each of 2 envs"):
            envs.step(actions)
    with pytest.raises(ValueError, match="variant"):
        envs.reset(options={"variant": [1, 2, 3]})
    assert envs.step([CUBE, CUBE])[0]["steps_left"].tolist() == [49, 49]


def test_cores_are_shared_out_and_closing_ends_the_workers(make_vec):
    assert [thread_share(count, 16) for count in (1, 3, 16, 256)] == [16, 5, 1, 1]
    cores = len(os.sched_getaffinity(0))
    assert {each.threads for each in make_vec(cores).get_attr("settings")} == {1}
    envs = make_vec(2, threads=3)
    assert {each.threads for each in envs.get_attr("settings")} == {3}
    envs.reset()
    workers = [os.pidfd_open(episode.session.pid) for episode in envs.get_attr("episode")]
    folders = envs.get_attr("workspace")
    envs.close()
    for worker, folder in zip(workers, folders, strict=True):
        assert select.select([worker], [], [], 10)[0] and not folder.exists()
        os.close(worker)


def test_a_slow_async_env_holds_up_no_other():
    async def main():
        async with bw_gym.AsyncEnvs(2, task="gallery_plinth", renderer=None) as (slow, quick):
            await asyncio.gather(slow.reset(seed=0), quick.reset(seed=0))
            waiting = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\n"
            stuck = asyncio.create_task(slow.step(code(waiting + "bpy.ops.mesh.primitive_cube_add()")))
            for action in quick.unwrapped.task.solution:
                *_, info = await quick.step(action)
            assert info["grade"]["perfect"] and not stuck.done()
            stuck.cancel()  # The call goes on, and the next one gets its own answer.
            (slow.unwrapped.workspace / "go").touch()
            obs, *_ = await slow.step(code("print('next')"))
            assert obs["result"] == "next\n" and objects(obs).keys() == {"Cube"}
        with pytest.raises(gym.error.ClosedEnvironmentError):
            await quick.reset()

    asyncio.run(main())


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples" / "vector_env.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "variants [7 7 8 8]" in printed and printed.count("reward 1.00") == 4
