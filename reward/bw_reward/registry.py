"""Judges by name."""

from typing import Any

from bw_reward.judge import Judge
from bw_reward.local.judge import LocalJudge
from bw_reward.models.judge import OpenAIJudge


def make_judge(judge: str | Judge, **options: Any) -> Judge:
    """Returns the judge that `judge=` or `--judge` names.

    Args:
        judge: "local", "openai:MODEL" or a `Judge`.
        **options: For "openai:MODEL", further arguments of `OpenAIJudge`, such as `base_url` and `cache`.

    Raises:
        ValueError: If there is none of that name.
    """
    if isinstance(judge, Judge):
        return judge
    kind, _, model = str(judge).strip().partition(":")
    if kind.lower() == "local" and not model:
        return LocalJudge()
    if kind.lower() == "openai":
        return OpenAIJudge(model.strip(), **options)
    raise ValueError(f"Unknown judge {judge!r}. Use 'local', 'openai:MODEL' or a bw_reward.Judge.")
