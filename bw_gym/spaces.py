"""Spaces for Unicode text and for tool calls, which stay whole in Gymnasium's vector envs and in RLlib."""

import ctypes
import json
import multiprocessing
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Text
from gymnasium.vector import utils

from bw_gym.toolbox import MAX_ACTION_CHARS


class Unicode(Text):
    """Any string of up to `max_length` characters. A batch of them is an array of objects."""

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0)

    def contains(self, x: Any) -> bool:
        """Whether it is a string that is short enough."""
        return isinstance(x, str) and len(x) <= self.max_length

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """Returns a short string."""
        return super().sample(mask=mask or (min(8, self.max_length), None))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.max_length})"


class ToolCall(Unicode):
    """One tool call, as a dict or as its JSON text."""

    def __init__(self) -> None:
        super().__init__(MAX_ACTION_CHARS)

    def contains(self, x: Any) -> bool:
        """Whether it has the type of a call. A malformed one is a valid action, which gets an error."""
        return isinstance(x, Mapping) or super().contains(x)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """Returns a call that adds a random primitive."""
        arguments = {
            "shape": str(self.np_random.choice(["cube", "sphere", "cylinder", "cone"])),
            "location": self.np_random.uniform(-1, 1, 3).round(2).tolist(),
            "size": self.np_random.uniform(0.1, 1, 3).round(2).tolist(),
        }
        return json.dumps({"name": "add_primitive", "arguments": arguments})


def _batch(items: Iterable[Any]) -> np.ndarray:
    # As fixed-width text, NumPy would drop trailing NULs and RLlib would keep only first characters.
    return np.fromiter(items, dtype=object)


@utils.concatenate.register(Unicode)
def _concatenate(space: Unicode, items: Iterable[Any], out: Any) -> np.ndarray:
    return _batch(items)


class _SharedTexts(Sequence[str]):
    """A live view of strings in shared memory, each after its length. A deep copy holds them decoded."""

    def __init__(self, space: Unicode, memory: Any) -> None:
        self._rows = np.frombuffer(memory, np.uint8).reshape(-1, _row_bytes(space))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(self)[index]
        row = self._rows[index]
        return bytes(row[4 : 4 + int.from_bytes(bytes(row[:4]))]).decode(errors="surrogatepass")

    def __deepcopy__(self, memo: Any) -> np.ndarray:
        return _batch(self)

    def write(self, index: int, text: str) -> None:
        data = text.encode(errors="surrogatepass")
        self._rows[index, : 4 + len(data)] = np.frombuffer(len(data).to_bytes(4) + data, np.uint8)


def _row_bytes(space: Unicode) -> int:
    return 4 + 4 * space.max_length


@utils.create_shared_memory.register(Unicode)
def _create_shared(space: Unicode, n: int = 1, ctx: Any = multiprocessing) -> Any:
    return ctx.RawArray(ctypes.c_uint8, n * _row_bytes(space))


@utils.read_from_shared_memory.register(Unicode)
def _read_shared(space: Unicode, shared_memory: Any, n: int = 1) -> _SharedTexts:
    return _SharedTexts(space, shared_memory)


@utils.write_to_shared_memory.register(Unicode)
def _write_shared(space: Unicode, index: int, value: str, shared_memory: Any) -> None:
    _SharedTexts(space, shared_memory).write(index, value)
