"""An episode in the middle, as bytes: `MAGIC`, then one zstd frame of msgpack. Nothing is pickled."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import zstandard

from blender_server import protocol
from bw_envs import Task
from bw_envs.record import from_record, to_record
from bw_reward.files import read_bytes

MAGIC = b"bw-gym snapshot\n"
VERSION = 1


@dataclass(frozen=True)
class Snapshot:
    """What is needed to go on with an episode.

    Attributes:
        steps: The actions taken so far.
        result: The last observation's `result`.
        session: The scene and the workspace, from `Session.export`.
    """

    task: Task
    variant: int
    steps: int
    result: str
    session: dict[str, Any]

    def to_bytes(self) -> bytes:
        """Encodes it."""
        task = to_record(self.task, self.variant, read_bytes)
        data = {
            "version": VERSION,
            "task": task,
            "steps": self.steps,
            "result": self.result,
            "session": self.session,
        }
        return MAGIC + zstandard.ZstdCompressor(level=1, write_checksum=True).compress(protocol.pack(data))

    @staticmethod
    def from_bytes(data: Any, known: Iterable[Task] = ()) -> "Snapshot":
        """Decodes it. `known` may hold its task, where that has program checks and is of no family.

        Raises:
            ValueError: If it is not a snapshot, is damaged, or is from a later release.
        """
        if not isinstance(data, bytes | bytearray | memoryview) or bytes(data[: len(MAGIC)]) != MAGIC:
            raise ValueError("The snapshot option takes the bytes that env.unwrapped.snapshot() returned.")
        try:
            stored = protocol.unpack(zstandard.ZstdDecompressor().decompress(data[len(MAGIC) :]))
            if stored["version"] > VERSION:
                raise ValueError(f"This snapshot has version {stored['version']}. Upgrade bw-gym to open it.")
            task = from_record(stored["task"], bytes, known)
            return Snapshot(
                task, stored["task"]["variant"], stored["steps"], stored["result"], stored["session"]
            )
        except (zstandard.ZstdError, LookupError, TypeError) as error:
            raise ValueError(f"The snapshot is damaged or cut short: {error}") from error
