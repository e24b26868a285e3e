from dataclasses import replace

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

from blender_server.geometry.model import to_srgb
from bw_gym import NumericTools, toolbox


@pytest.fixture
def numeric(make_env):
    return NumericTools(make_env("gallery_plinth", renderer=None, frame_size=16), variants=[3, 4])


def size(metres):
    return (metres - 0.7) / 0.3


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_is_a_gymnasium_env_that_draws_from_its_variants(numeric):
    check_env(numeric, skip_render_check=True, skip_close_check=True)
    assert {numeric.reset(seed=seed)[1]["variant"] for seed in range(8)} == {3, 4}


@pytest.mark.parametrize("variant", [0, 1])
def test_the_stated_numbers_are_enough_for_a_perfect_score(numeric, variant):
    numeric.reset(options={"variant": variant})
    stated = numeric.unwrapped.task.numbers

    def colour(part):
        return [*(4 * to_srgb(np.array([stated[f"{part}_{channel}"] for channel in "rgb"])) - 2), 0]

    plinth = [-2, size(stated["plinth_width"]), size(stated["plinth_height"]), 0]
    for action in (plinth, colour("plinth"), [2, size(stated["ball_diameter"]), 0, 0], colour("ball")):
        obs, reward, terminated, _, info = numeric.step(action)
    assert terminated and info["grade"]["perfect"] and reward == info["grade"]["score"] / 100
    built = [stated[name] for name in ("plinth_width", "plinth_height", "ball_diameter", "ball_diameter")]
    np.testing.assert_allclose(obs[-4:], built, atol=1e-3)


def test_observations_come_from_stated_numbers_and_the_scene_alone(numeric):
    expected, _ = numeric.reset(options={"variant": 5})
    task = numeric.unwrapped.task
    brief = task.brief
    assert all(f"{round(v * 1000)} mm" in brief or str(v) in brief for v in task.numbers.values())
    gutted = replace(task, solution=[], alternatives={}, flawed={}, load_target=lambda: 1 / 0)
    np.testing.assert_array_equal(numeric.reset(options={"task": gutted, "variant": 0})[0], expected)
    assert not np.array_equal(numeric.reset(options={"variant": 6})[0], expected)


def test_any_finite_action_is_a_valid_call(numeric):
    numeric.reset(seed=0)

    @settings(max_examples=60)
    @given(st.lists(st.floats(-1e30, 1e30), min_size=4, max_size=4))
    def check(action):
        assert toolbox.parse(numeric.tool_call(action))[0].name == tool

    for tool in ("add_primitive", "set_material"):  # noqa: B007
        check()
        numeric.step([0, 0, 0, 0])
    for action in ([np.nan, 0, 0, 0], [0, 0]):
        with pytest.raises(ValueError, match="four finite numbers"):
            numeric.step(action)


def test_a_family_that_states_no_numbers_is_refused(make_env):
    with pytest.raises(ValueError, match="must state numbers"):
        NumericTools(make_env("caster_stool"))
