"""Runs a policy's code, and reports its output and its error as the same text every time."""

import errno
import io
import os
import re
import sys
import time
import traceback
from dataclasses import dataclass, field

import bpy

from blender_server.errors import Fault
from blender_server.worker import chance, state

_FILE = "<code>"
_KEPT_BYTES = 6000
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")


@dataclass
class Run:
    """The outcome of an edit.

    Attributes:
        output: What it printed.
        error: The exception that ended it, with the failing line.
        names: The names that its code uses.
    """

    output: str
    error: str | None = None
    names: set[str] = field(default_factory=set)


class _Ends(io.RawIOBase):
    """Keeps the start and the end of what is written to it."""

    def __init__(self) -> None:
        self._head = self._tail = b""
        self._total = 0

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        room = _KEPT_BYTES - len(self._head)
        self._head += bytes(data[:room])
        self._tail = (self._tail + bytes(data[room:][-_KEPT_BYTES:]))[-_KEPT_BYTES:]
        self._total += len(data)
        return len(data)

    def text(self) -> str:
        left_out = self._total - len(self._head) - len(self._tail)
        gap = f"\n[{left_out} bytes of output left out]\n" if left_out else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")


def execute(code: str) -> Run:
    """Runs code in a fresh namespace that holds `bpy`.

    Raises:
        Fault: If the code ran out of memory or disk, or left threads running.
    """
    sink = _Ends()
    stream = io.TextIOWrapper(sink, "utf-8", "backslashreplace", write_through=True)  # type: ignore[type-var]
    depth = sys.getrecursionlimit()
    sys.stdout = sys.stderr = stream
    run = Run("")
    try:
        compiled = compile(code, _FILE, "exec")
        run.names = chance.names_in(compiled)
        exec(compiled, {"__name__": "__main__", "bpy": bpy})
    except BaseException as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) in (errno.EFBIG, errno.ENOSPC):
            raise
        run.error = _tidy(_explain(error, code))
    finally:
        sys.settrace(None)
        sys.setprofile(None)
        sys.setrecursionlimit(depth)
        sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    os.chdir(state.folders.workspace)
    _wait_for_threads()
    run.output = _tidy(sink.text())
    return run


def _wait_for_threads() -> None:
    """A thread that outlived its step could change the scene while nobody watches the caps."""
    deadline = time.monotonic() + 1
    while len(sys._current_frames()) > 1:
        if time.monotonic() > deadline:
            raise Fault("limit", "The code left a thread running. Join threads before the call ends.")
        time.sleep(0.005)


def _explain(error: BaseException, code: str) -> str:
    lines = re.split(r"\r\n|\r|\n", code)
    numbers = [n for frame, n in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == _FILE]
    if isinstance(error, SyntaxError) and error.filename == _FILE:
        numbers.append(error.lineno or 0)
        what = f"{type(error).__name__}: {error.msg}"
    elif isinstance(error, SystemExit):
        what = f"SystemExit: the code called exit({error.code!r}), which ends this call only."
    else:
        what = "".join(traceback.format_exception_only(error)).strip()
    if len(what) > 2000:
        what = f"{what[:2000]} [{len(what) - 2000} characters left out]"
    places = [f"  line {n}: {lines[n - 1].strip()[:200]}" for n in numbers[-5:] if n and n <= len(lines)]
    return "\n".join([what, *places])


def _tidy(text: str) -> str:
    """Removes what differs between two runs of the same code: addresses, and where the workspace lies."""
    text = text.replace(str(state.folders.workspace), ".").replace(str(state.folders.tmp), "../tmp")
    return _ADDRESS.sub("", text)
