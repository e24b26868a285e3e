"""Things that are made at most once: kept in a folder that processes may share, or else in memory."""

import contextlib
import fcntl
import hashlib
import json
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any


class Store:
    """Named bytes. Safe to share between threads.

    Args:
        folder: Where they lie, each under its name. Without one they last as long as this object.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._memory: dict[str, bytes] = {}
        self._locks: dict[str, threading.Lock] = {}

    def get(self, name: str) -> bytes | None:
        """Returns what is kept under a name, if anything is."""
        if self._folder is None:
            return self._memory.get(name)
        path = self._folder / name
        return path.read_bytes() if path.exists() else None

    def keep(self, name: str, make: Callable[[], bytes]) -> bytes:
        """Returns what is kept under a name. One caller makes it, while any others wait."""
        if (value := self.get(name)) is not None:
            return value
        with self.lock(name):
            if (value := self.get(name)) is None:
                self.put(name, value := make())
            return value

    def keep_json(self, name: str, make: Callable[[], Any]) -> Any:
        """`keep` for JSON data."""
        return json.loads(self.keep(name, lambda: json_bytes(make())))

    def put(self, name: str, value: bytes) -> None:
        """Keeps a value, in place of any earlier one."""
        if self._folder is None:
            self._memory[name] = value
        else:
            write_whole(self._folder / name, value)

    @contextlib.contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Holds off all who lock the same name. The lock ends with its process."""
        if self._folder is None:
            with self._locks.setdefault(name, threading.Lock()):
                yield
            return
        (self._folder / ".locks").mkdir(parents=True, exist_ok=True)
        with open(self._folder / ".locks" / name.replace("/", "-"), "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # A child forked meanwhile would keep it.


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{threading.get_native_id()}.partial")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_whole(path: Path, value: bytes) -> None:
    """Writes a file so that a reader, or a kill, never meets half of it."""
    with replacing(path) as partial:
        partial.write_bytes(value)


def json_bytes(data: Any) -> bytes:
    """JSON that people can read. A file name that is not Unicode survives as an escape."""
    return json.dumps(data, indent=1, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def sha256(content: bytes | Path) -> str:
    """The hash of bytes, or of a file."""
    if isinstance(content, bytes):
        return hashlib.sha256(content).hexdigest()
    with open(content, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(data: Any) -> str:
    """The hash of JSON data, whatever the order of its keys."""
    return sha256(json.dumps(data, sort_keys=True).encode())
