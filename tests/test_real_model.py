"""Judges with the vision model $BW_TEST_VLM at $BW_TEST_VLM_URL. `docs/judges.md` says how to serve one."""

import os

import pytest

from bw_reward import JudgeError, OpenAIJudge
from bw_reward.models import chat
from judged_scenes import HELPERS, LAMP, STUDIO
from judging import write_dataset
from playing import call, run


@pytest.mark.optin
@pytest.mark.skipif("BW_TEST_VLM_URL" not in os.environ, reason="no vision model is being served")
def test_a_real_model_sees_the_work_and_is_never_misread(tmp_path, make_env, monkeypatch):
    replies, real = [], chat.read_completion

    def overheard(body):
        replies.append(reply := real(body))
        print(reply, flush=True)
        return reply

    monkeypatch.setattr(chat, "read_completion", overheard)
    judge = OpenAIJudge(
        os.environ["BW_TEST_VLM"],
        os.environ["BW_TEST_VLM_URL"],
        cache=False,
        max_requests=1,
        options={"max_tokens": 120},
    )
    env = make_env("bw_0001", dataset=write_dataset(tmp_path), judge=judge)
    env.reset()
    run(env, HELPERS + LAMP + STUDIO)
    try:
        _, reward, _, _, info = env.step(call("submit"))
        assert 0.05 <= reward == info["grade"]["score"] / 100
    except JudgeError as error:  # A model too small to keep to the form must leave the episode unscored.
        print(error)
        assert "unusable replies" in str(error)
    assert any("red" in reply["message"]["content"].lower().split() for reply in replies)
