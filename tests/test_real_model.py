"""Judges with the vision model $BW_TEST_VLM at $BW_TEST_VLM_URL. `docs/judges.md` says how to serve one."""

import os
from operator import itemgetter

import pytest

from bw_reward import Evidence, JudgeError, OpenAIJudge
from bw_reward.models import chat, content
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
        options={"max_tokens": 60},
    )
    env = make_env("bw_0001", dataset=write_dataset(tmp_path), judge=judge)
    env.reset()
    run(env, HELPERS + LAMP + STUDIO)
    try:
        _, reward, _, _, info = env.step(call("submit"))
        submission = info["submission"]
        assert 0.05 <= reward == info["grade"]["score"] / 100
    except JudgeError as error:  # A model too small to keep to the form must leave the episode unscored.
        print(error)
        submission = error.submission
        assert "unusable replies" in str(error)
    assert len(replies) >= 4
    # A small model's descriptions may be nonsense, so a plain question shows that our pictures reach it.
    with Evidence(submission, env.unwrapped.task) as evidence:
        picture = evidence.studio.view(evidence.cameras[0]).picture
    question = [content.user("What colour is the lamp?", pictures=[("A1", picture)], side=448)]
    assert (
        "red"
        in chat.Chat(cache=False)
        .ask(judge.roles["vision"], "colour", question, itemgetter("content"))
        .lower()
    )
