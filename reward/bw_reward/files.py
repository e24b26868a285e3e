"""Listing and reading the files of submissions and tasks."""

import io
import json
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from blender_server import Fault
from bw_reward import media
from bw_reward.store import sha256

_PAGE_CHARS = 12_000
_MAX_TEXT_BYTES = 64 * 2**20


def list_files(folder: Path) -> dict[str, Path]:
    """The regular files below a folder, by relative name and in order. Links are left out."""
    found = {}
    pending = [""] if folder.is_dir() else []
    while pending:
        prefix = pending.pop()
        for entry in list(os.scandir(folder / prefix)):
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{entry.name}/")
            elif entry.is_file(follow_symlinks=False):
                found[prefix + entry.name] = Path(entry)
    return dict(sorted(found.items()))


def hashes(files: Mapping[str, bytes | Path]) -> dict[str, str]:
    """Each file's SHA-256."""
    return {name: sha256(content) for name, content in files.items()}


def read_text(content: bytes | Path) -> str | None:
    """A file's text with Unix line ends, or None if it is not Unicode text or is too long to show."""
    if size_of(content) > _MAX_TEXT_BYTES:
        return None
    data = read_bytes(content)
    try:
        # UTF-8, UTF-16 or UTF-32, by the mark that it begins with. A code page could only be guessed.
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError:
        return None


def read_bytes(content: bytes | Path) -> bytes:
    """The bytes of a file that is given as its bytes or its path."""
    return content if isinstance(content, bytes) else content.read_bytes()


def size_of(content: bytes | Path) -> int:
    """The length of such a file."""
    return len(content) if isinstance(content, bytes) else content.stat().st_size


def show_file(name: str, content: bytes | Path, offset: int, frames: int) -> tuple[str, list[np.ndarray]]:
    """The text and the pictures that stand for a file.

    An `offset` is the character of a text to go on from, or the first of consecutive frames, counted from 1.

    Raises:
        Fault: If it has the name of a picture or a video, and cannot be decoded.
    """
    try:
        if media.is_image(name):
            picture = media.read_image(content)
            return f"A picture of {picture.shape[1]} x {picture.shape[0]}.", [picture]
        if media.is_video(name):
            clip = media.read_clip(content, frames, offset - 1 if offset else None)
            shown = ", ".join(str(index + 1) for index in clip.indices)
            return f"A video of {clip.length} frames at {clip.fps:g} fps. Shown: frames {shown}.", clip.frames
    except media.MediaError as error:
        raise Fault("invalid_action", f"{name!r} cannot be viewed: {error}.") from error
    if (text := read_text(content)) is None:
        return (
            f"A file of {size_of(content)} bytes that is not UTF-8 text, or too long to show. Read it from code.",
            [],
        )
    return page(text, offset), []


def page(text: str, offset: int) -> str:
    """As much of a text as one result holds, with a note on what is left."""
    end = offset + _PAGE_CHARS
    more = f"\n[{len(text) - end} characters left out; go on with offset={end}]" if end < len(text) else ""
    return text[offset:end] + more
