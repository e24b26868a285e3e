"""What one worker may use, and how much of its scene is told."""

from dataclasses import dataclass
from typing import Any

GIB = 2**30

MAX_FILES = 20_000
MAX_DEPTH = 32
MAX_RESULT_CHARS = 16_000
MAX_SCENE_CHARS = 65_536


@dataclass(frozen=True)
class Limits:
    """Caps on one worker. A step that passes one is undone.

    Attributes:
        memory: Bytes of resident memory that no file backs.
        disk: Bytes in the workspace and the temporary folder together.
    """

    memory: int = 8 * GIB
    disk: int = 8 * GIB

    def __post_init__(self) -> None:
        if self.memory < GIB // 4 or self.disk < 2**20:
            raise ValueError(f"Limits are in bytes: at least 256 MiB of memory and 1 MiB of disk, got {self}")


def capped(items: list[Any], most: int = 12) -> list[Any]:
    """The start of a list for a model to read, with a note on how much is left out."""
    return items if len(items) <= most else [*items[:most], f"[{len(items) - most} more]"]
