"""From a submission to a score: evidence, verdicts, and the benchmark's composite. No Gym env is needed."""

from bw_reward.assignment import Assignment, Criterion, Finding, Inputs
from bw_reward.errors import JudgeError, UnusableSubmission
from bw_reward.evidence import Evidence
from bw_reward.grading import Grade, grade
from bw_reward.judge import Judge, Judgement, Rating, Verdict
from bw_reward.local.judge import LocalJudge
from bw_reward.models.endpoint import Endpoint
from bw_reward.models.judge import OpenAIJudge
from bw_reward.registry import make_judge
from bw_reward.score import DIMENSIONS, WEIGHTS, Composite, composite

__all__ = [
    "DIMENSIONS",
    "WEIGHTS",
    "Assignment",
    "Composite",
    "Criterion",
    "Endpoint",
    "Evidence",
    "Finding",
    "Grade",
    "Inputs",
    "Judge",
    "JudgeError",
    "Judgement",
    "LocalJudge",
    "OpenAIJudge",
    "Rating",
    "UnusableSubmission",
    "Verdict",
    "composite",
    "grade",
    "make_judge",
]
