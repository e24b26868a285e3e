"""Judges by name."""

from bw_reward.judge import Judge
from bw_reward.local.judge import LocalJudge


def make_judge(judge: str | Judge) -> Judge:
    """Returns the judge that `judge=` or `--judge` names.

    Raises:
        ValueError: If there is none of that name.
    """
    if isinstance(judge, Judge):
        return judge
    if judge == "local":
        return LocalJudge()
    raise ValueError(f"Unknown judge {judge!r}. Use 'local' or a bw_reward.Judge.")
