"""A bounded cache of bytes on disk, which many processes may share."""

import contextlib
import hashlib
import os
import random
import tempfile
from pathlib import Path

from platformdirs import user_cache_path

_chance = random.SystemRandom()


class Cache:
    """Entries in one folder of the user's cache. Those used longest ago go first when it is full.

    A cache that cannot be read or written behaves as an empty one.

    Args:
        name: The folder's name.
        max_bytes: Its size, which it passes by a few percent at most.
    """

    def __init__(self, name: str, max_bytes: int = 2**30) -> None:
        self._name = name
        self._max_bytes = max_bytes

    @property
    def folder(self) -> Path:
        """Where the entries lie: under `$XDG_CACHE_HOME/bw-gym`."""
        return user_cache_path("bw-gym") / self._name

    def get(self, key: str) -> bytes | None:
        """Returns the entry, or None if there is none or it is damaged."""
        path = self._path(key)
        with contextlib.suppress(OSError):
            stored = path.read_bytes()
            if hashlib.sha256(stored[32:]).digest() == stored[:32]:
                with contextlib.suppress(OSError):
                    path.touch()
                return stored[32:]
        return None

    def put(self, key: str, value: bytes) -> None:
        """Stores an entry, all at once."""
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self.folder) as file:
                file.write(hashlib.sha256(value).digest() + value)
                file.flush()
                self._path(key).unlink(missing_ok=True)
                os.link(file.name, self._path(key))
            # Listing the folder is slow, so it happens about once per hundredth of the size written.
            if _chance.random() < 100 * max(len(value), 4096) / self._max_bytes:
                self._trim()

    def _path(self, key: str) -> Path:
        return self.folder / hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()

    def _trim(self) -> None:
        room = self._max_bytes
        for entry in sorted(os.scandir(self.folder), key=lambda each: -each.stat().st_mtime):
            room -= max(entry.stat().st_size, 4096)
            if room < 0:
                Path(entry).unlink(missing_ok=True)
