"""System calls that some builds of Python lack."""

import ctypes
import os
import select
import signal

_libc = ctypes.CDLL(None, use_errno=True)
_PIDFD_SEND_SIGNAL = 424
_PIDFD_OPEN = 434


def call(function: str, *arguments: object) -> int:
    """Calls a function of the C library, and raises `OSError` where it fails."""
    result = getattr(_libc, function)(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def release_memory() -> None:
    """Hands freed memory back to the system. The C library keeps each thread's peak for that thread alone."""
    call("malloc_trim", 0)


def open_process(pid: int) -> int:
    """Returns a descriptor that becomes readable when the process ends, and never names another one."""
    return call("syscall", _PIDFD_OPEN, pid, 0)


def kill_process(descriptor: int) -> None:
    """Kills the process behind a descriptor from `open_process`, if it still runs."""
    _libc.syscall(*map(ctypes.c_long, (_PIDFD_SEND_SIGNAL, descriptor, signal.SIGKILL, 0, 0)))


def wait_for(descriptor: int) -> None:
    """Waits until the process behind a descriptor from `open_process` has ended."""
    ended = select.poll()
    ended.register(descriptor, select.POLLIN)
    ended.poll()


def socket_address(root: int, name: str) -> str:
    """The ZeroMQ address of a socket in the open folder `root`.

    Going through the descriptor keeps it below the 107 bytes of a socket's path, however long TMPDIR is.
    """
    return f"ipc:///proc/self/fd/{root}/{name}"
