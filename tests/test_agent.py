import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bw_gym import Agent, Model
from bw_gym.agent import ModelError, ModelSetupError
from bw_gym.narrator import Narrator
from judging import pictures_of, text_of
from scripted_server import tool_call

SUBMIT = tool_call("submit", {})


def cube(name):
    arguments = {"shape": "cube", "name": name, "location": [len(name), 0, 0]}
    return tool_call("add_primitive", arguments, id=f"id-{name}")


def in_turn(*answers):
    answers = iter(answers)
    return lambda _: next(answers)


@pytest.fixture
def play(make_env, serve):
    """Plays an episode against a script, and returns the agent, the requests and the last info."""

    def play(script, model=(), **options):
        server, env = serve(script), make_env("gallery_plinth", frame_size=32, **options)
        agent = Agent(Model("scripted", server.url, **dict(model)), env)
        obs, info = env.reset(seed=0)
        while "grade" not in info:
            obs, _, _, _, info = env.step(agent(obs, info))
        for body in server.requests:
            assert_well_formed(body["messages"])
        return agent, server.requests, info

    return play


def assert_well_formed(messages):
    """What strict servers demand: each call answered at once, readable arguments, no empty message."""
    waiting = []
    for message in messages:
        if waiting:
            assert (message["role"], message["tool_call_id"]) == ("tool", waiting.pop(0))
            assert isinstance(message["content"], str)
        else:
            assert message["role"] != "tool"
        assert message["content"] or message["tool_calls"]
        for call in message.get("tool_calls", ()):
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
            waiting.append(call["id"])
    assert not waiting and messages[-1]["role"] != "assistant"


def test_it_sends_changes_and_pictures_and_takes_several_calls_from_one_reply(play, tmp_path):
    both = {"tool_calls": cube("A")["tool_calls"] + cube("Bb")["tool_calls"], "reasoning_content": "Two."}
    moved = tool_call("set_transform", {"object_name": "A", "location": [0, 0, 2]})
    script = in_turn(both, moved, tool_call("get_viewport_screenshot", {"max_size": 48}), SUBMIT)
    agent, requests, _ = play(script, {"options": {"temperature": 0.5}}, log_dir=tmp_path)
    assert (agent.tool_calls, agent.input_tokens, agent.output_tokens) == (5, 400, 40)
    last = requests[-1]
    assert last["temperature"] == 0.5 and last["messages"][2]["reasoning_content"] == "Two."
    told = [message["content"] for message in last["messages"] if message["role"] == "tool"]
    assert 'added object "Bb"' in told[1] and '"A"' not in told[1]
    assert 'changed object "A": {"location":[0.0,0.0,2.0]}' in told[2] and "Steps left: 47" in told[2]
    assert max(pictures_of(last)["Picture 1 from the tool:"].shape) == 48
    assert pictures_of(last)["The scene now:"].shape == (32, 32, 3)
    (steps,) = tmp_path.rglob("steps.jsonl")
    assert steps.read_text().count('"output_tokens": 10') == 4


def test_a_long_episode_stays_within_the_context_and_still_knows_the_scene(play):
    names = ["n" * count for count in range(1, 31)]
    _, requests, _ = play(in_turn(*map(cube, names), SUBMIT), {"context_tokens": 9000})
    for body in requests:
        pictures = json.dumps(body["messages"]).count('"type": "image_url"')
        assert pictures <= 4 and len(text_of(body).encode()) / 2 + 1000 * pictures <= 9000
    last = text_of(requests[-1])
    assert "replies are left out" in last and "House rules" in last.replace("制作规范", "House rules")
    assert all(f'object "{name}"' in last for name in names)


def test_a_server_that_finds_the_request_too_long_gets_a_shorter_one(play):
    answers = iter([*map(cube, "abcdefgh"), SUBMIT])
    _, requests, info = play(
        lambda body: 413 if len(body["messages"]) > 9 else next(answers), {"images": False}
    )
    assert info["grade"] and any(len(body["messages"]) > 9 for body in requests)


def test_text_only_mode_sends_no_picture_and_offers_no_camera(play):
    _, requests, _ = play(
        in_turn(cube("A"), tool_call("get_viewport_screenshot", {}), SUBMIT), {"images": False}
    )
    assert all(isinstance(message["content"], str) for body in requests for message in body["messages"])
    offered = {tool["function"]["name"] for tool in requests[0]["tools"]}
    assert "measure" in offered and not offered & {"render", "get_viewport_screenshot"}


def test_sloppy_replies_are_survived_and_a_model_that_stops_calling_is_submitted_for(play):
    broken = {"tool_calls": [{"type": "function", "function": {"name": "measure", "arguments": '{"object_'}}]}
    as_object = {
        "tool_calls": [{"id": "x", "function": {"name": "get_scene_info", "arguments": {"offset": 0}}}]
    }
    cut = {"content": "I will \ud83e", "finish_reason": "length"}
    script = in_turn(429, 500, broken, as_object, tool_call("fly", {}), cut, {}, "All done.")
    agent, requests, info = play(script)
    told = text_of(requests[-1])
    for expected in ("not valid JSON", '"objects":[]', "no tool named 'fly'", "cut off", "called no tool"):
        assert expected in told
    assert agent.tool_calls == 3 and len(requests) == 8 and info["grade"]["unusable"] is None


def test_an_endpoint_that_fails_gives_an_error_and_no_score(play):
    with pytest.raises(ModelError, match="scripted 503"):
        play(lambda _: 503, {"retries": 1})
    with pytest.raises(ModelError, match="no chat completion"):  # An error's body, with status 200.
        play(lambda _: 200, {"retries": 1})
    with pytest.raises(ModelSetupError, match="BW_MODEL_API_KEY"):
        play(lambda _: 401)


def test_openai_s_key_goes_to_no_other_server(play, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai")
    assert "sk-for-openai" not in str(play(lambda _: SUBMIT)[1][0]["headers"])
    monkeypatch.setenv("BW_MODEL_API_KEY", "for-this-server")
    assert "Bearer for-this-server" in play(lambda _: SUBMIT)[1][0]["headers"].values()


objects = st.dictionaries(st.text(max_size=4), st.fixed_dictionaries({}, optional={"a": st.integers(0, 2)}))


@settings(max_examples=80)
@given(objects, objects)
def test_changes_name_exactly_the_objects_that_differ_each_on_one_line(before, after):
    old, new = ({"objects": [{"name": n, **item} for n, item in each.items()]} for each in (before, after))
    narrator, rest = Narrator(), {"result": "", "frame": np.zeros(1), "steps_left": 1}
    texts = [narrator.tell(rest | {"scene": json.dumps(each)}, {"images": []})[0] for each in (old, new)]
    lines = texts[1].split("\n")[3:-1]
    named = {
        json.JSONDecoder().raw_decode(line.split(" ", 2)[2])[0]: line.split()[0] for line in lines if line
    }
    differing = {name for name in before | after if before.get(name) != after.get(name)}
    assert named == {
        name: "added" if name not in before else "changed" if name in after else "removed"
        for name in differing
    }
