"""The two ways in which judging ends without verdicts."""

from pathlib import Path


class JudgeError(RuntimeError):
    """The judge or our own machinery failed. The episode is unscored, and must never count as a 0.

    Attributes:
        submission: Where the submission is kept, so that it can be judged later.
    """

    def __init__(self, message: str, submission: Path | None = None) -> None:
        super().__init__(message, submission)
        self.reason = message
        self.submission = submission

    def __str__(self) -> str:
        return self.reason + (f" The submission is kept in {self.submission}." if self.submission else "")


class UnusableSubmission(Exception):
    """There is no `final.blend`, or it cannot be opened or rendered. It scores 0."""
