"""A judge of one's own: `bw-gym rescore LOG_DIR --judge examples/custom_judge.py:ContactJudge`.

It is deliberately naive, which makes it a baseline for `bw-gym pairs` and `bw-gym compare`. A real one would
also look at `evidence.views()`, `evidence.references` and `evidence.delivered`.
"""

from bw_reward import DIMENSIONS, Judge, Judgement, Verdict


class ContactJudge(Judge):
    """Passes everything if the scene is one connected whole."""

    def judge(self, evidence, criteria):
        groups = evidence.facts["contacts"].get("touching_groups", 0)
        reason = f"the scene is in {groups} groups that touch"
        verdicts = [Verdict(criterion.id, passed=groups == 1, evidence=reason) for criterion in criteria]
        return Judgement(verdicts, dict.fromkeys(DIMENSIONS, 8 if groups == 1 else 4))
