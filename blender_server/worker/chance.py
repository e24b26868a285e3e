"""Makes randomness repeat: the same seed and calls give the same scene, in a replay too."""

import dis
import os
import random
from types import CodeType
from typing import Any

import numpy as np
from mathutils import noise

_entropy = random.Random(0)

# Code that names one of these may depend on the clock, on addresses, on the order of a folder or on Python
# objects left by an earlier call. Its result is saved rather than replayed.
_UNREPEATABLE = {
    "__import__", "as_pointer", "concurrent", "ctypes", "datetime", "driver_namespace", "eval", "exec",
    "frozenset", "glob", "hash", "id", "importlib", "modules", "os", "pathlib", "set", "tempfile", "threading",
    "time", "timeit",
}  # fmt: skip
_IMPLIED = {dis.opmap["SET_ADD"]: "set", dis.opmap["STORE_SUBSCR"]: "__setitem__"}


def install() -> None:
    """Feeds generators that seed themselves from the system, such as `default_rng()`, from ours instead."""
    plain_seed = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        plain_seed(self, _entropy.getrandbits(128) if a is None else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = random._inst.seed
    os.urandom = random._urandom = _entropy.randbytes  # type: ignore[attr-defined]
    np.random.default_rng()


def reseed(seed: list[int]) -> None:
    """Seeds every generator for one call."""
    _entropy.seed(str(seed))
    random.seed()
    np.random.seed(_entropy.getrandbits(32))
    noise.seed_set(1 + _entropy.getrandbits(30))  # 0 would mean the clock.


def names_in(code: CodeType) -> set[str]:
    """The globals, attributes and modules that compiled code names. Some syntax counts too: see `_IMPLIED`."""
    names = {part for name in code.co_names for part in name.split(".")}
    names.update(name for opcode, name in _IMPLIED.items() if opcode in code.co_code[::2])
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= names_in(constant)
    return names


def repeatable(names: set[str]) -> bool:
    """Whether code that uses these names does the same when it is run again."""
    return names.isdisjoint(_UNREPEATABLE)
