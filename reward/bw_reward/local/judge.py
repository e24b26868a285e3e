"""The judge that `judge="local"` names."""

from collections.abc import Sequence

from bw_reward.assignment import Assignment, Criterion
from bw_reward.evidence import Evidence
from bw_reward.judge import Judge, Judgement, Verdict


class LocalJudge(Judge):
    """Decides every criterion by its program check, and rates the dimensions by measurement."""

    name = "local"

    def accept(self, task: Assignment) -> None:
        """Refuses a task that has a criterion without a program check, or no hidden target."""
        if task.load_target is None or not all(criterion.check for criterion in task.criteria):
            raise ValueError(
                f"The local judge cannot score {task.name!r}: its criteria have no program checks. "
                "Name a model judge, as in judge='openai:MODEL' or --judge openai:MODEL."
            )

    def judge(self, evidence: Evidence, criteria: Sequence[Criterion]) -> Judgement:
        """Measures the scene."""
        from bw_reward.local.ratings import rate

        work = evidence.work
        findings = {criterion.id: work.finding(criterion) for criterion in criteria}
        verdicts = [Verdict(name, each.passed, each.evidence, "program") for name, each in findings.items()]
        return Judgement(verdicts, rate(work, evidence.task.criteria))
