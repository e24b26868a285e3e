"""Errors, sorted by whose fault they are."""

from typing import Literal

FaultKind = Literal["invalid_action", "python", "timeout", "crash", "limit"]


class Fault(Exception):
    """A call failed because of what the policy asked for or built. The episode goes on.

    Attributes:
        kind: What went wrong.
        message: The explanation that the policy sees.
    """

    def __init__(self, kind: FaultKind, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return self.message

    @property
    def spoils_worker(self) -> bool:
        """Whether the worker is gone, or its state can no longer be trusted."""
        return self.kind in ("timeout", "crash", "limit")


class Interrupted(Fault):
    """The worker was killed from outside, so the same call may well succeed on a new one."""


class ServerError(RuntimeError):
    """Our own machinery failed: no worker could be started or restored."""


class SetupError(ServerError):
    """This machine cannot run or confine Blender. The message gives the remedy."""
