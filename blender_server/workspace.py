"""Folders that a worker writes: listing, mirroring and removing them without following links."""

import os
import shutil
import stat
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from blender_server.errors import Fault
from blender_server.limits import MAX_DEPTH, MAX_FILES

FULL = "The machine's disk is full."


class FileState(NamedTuple):
    """Enough of a file's status to tell that it was written."""

    size: int
    inode: int
    changed_ns: int


Listing = dict[str, FileState | None]
"""Relative paths, each folder (None) before its contents."""


def scan(folder: Path) -> Listing:
    """Lists the regular files and folders below a folder.

    Raises:
        Fault: If there are too many, they nest too deep, or one cannot be read.
    """
    listing: Listing = {}
    pending = [""]
    while pending:
        prefix = pending.pop()
        if prefix.count("/") > MAX_DEPTH:
            raise Fault("limit", f"Folders may nest at most {MAX_DEPTH} deep.")
        try:
            with os.scandir(f"{folder}/{prefix}") as entries:
                for entry in entries:
                    status = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        listing[prefix + entry.name] = None
                        pending.append(f"{prefix}{entry.name}/")
                    elif stat.S_ISREG(status.st_mode):
                        listing[prefix + entry.name] = FileState(
                            status.st_size, status.st_ino, status.st_ctime_ns
                        )
                    if len(listing) > MAX_FILES:
                        raise Fault("limit", f"A workspace may hold at most {MAX_FILES} files and folders.")
        except (FileNotFoundError, NotADirectoryError):
            continue  # The worker is running, and has just removed it.
        except OSError as error:
            raise Fault("limit", f"A folder in the workspace cannot be read: {error.strerror}.") from error
    return listing


def is_full(folder: Path) -> bool:
    """Whether the disk that holds a folder has all but no room left, which is not a policy's fault."""
    return shutil.disk_usage(folder).free < 2**24


def total_size(listing: Listing) -> int:
    """The bytes in all files of a listing."""
    return sum(state.size for state in listing.values() if state)


def mirror(source: Path, listing: Listing, target: Path, earlier: tuple[Path, Listing] | None = None) -> None:
    """Copies the listed entries into `target`, sharing unchanged files with an earlier mirror."""
    target.mkdir(exist_ok=True)
    for name, state in listing.items():
        if state is None:
            (target / name).mkdir(exist_ok=True)
        elif earlier and earlier[1].get(name) == state:
            os.link(earlier[0] / name, target / name)
        else:
            shutil.copyfile(source / name, target / name, follow_symlinks=False)


def populate(folder: Path, files: Mapping[str, bytes | Path]) -> None:
    """Writes files, given as their bytes or as a path to copy, under their relative names."""
    for name, content in files.items():
        path = _inside(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            shutil.copyfile(content, path)


def read_all(folder: Path) -> list[tuple[bytes, bytes | None]]:
    """The name and the contents of each file below a folder; None for those of a folder."""
    return [
        (os.fsencode(name), state and (folder / name).read_bytes()) for name, state in scan(folder).items()
    ]


def write_all(folder: Path, entries: list[tuple[bytes, bytes | None]]) -> None:
    """The inverse of `read_all`."""
    folder.mkdir(parents=True)
    for name, content in entries:
        path = _inside(folder, os.fsdecode(name))
        path.mkdir() if content is None else path.write_bytes(content)


def _inside(folder: Path, name: str) -> Path:
    if name.startswith("/") or ".." in name.split("/"):
        raise ValueError(f"The file name {name!r} leads out of its folder.")
    return folder / name


def remove(folder: Path) -> None:
    """Removes a file or a folder, even one that a policy nested very deep or made unreadable."""
    try:
        shutil.rmtree(folder) if stat.S_ISDIR(folder.lstat().st_mode) else folder.unlink()
    except (OSError, RecursionError):
        if os.path.lexists(folder):
            subprocess.run(["chmod", "-R", "u+rwX", folder], check=False, capture_output=True)
            subprocess.run(["rm", "-rf", folder], check=False, capture_output=True)
