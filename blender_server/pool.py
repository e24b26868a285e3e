"""The caller's handle on its zygote: one per process, started at first need and restarted if it dies."""

import atexit
import contextlib
import fcntl
import itertools
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import zmq

from blender_server import interpreter, linux, workspace
from blender_server.errors import ServerError, SetupError

_PREFIX = "bw-gym-pool-"
_START_SECONDS = 600  # The first start on a machine also compiles the geometry kernels.
# Workers inherit the zygote's environment, so it gets nothing that might be a secret.
_INHERITED = ("CUDA_VISIBLE_DEVICES", "HOME", "LD_LIBRARY_PATH", "NUMBA_CACHE_DIR", "OPENBLAS_CORETYPE",
              "PYTHONPATH", "PYTHONUSERBASE", "XDG_CACHE_HOME")  # fmt: skip


class Pool:
    """A zygote, and the private folder in which its workers live. Safe to share between threads.

    Attributes:
        root: The folder. It is removed when this process ends, however it ends.
        descriptor: The folder, open.
        context: The ZeroMQ context of all workers' sockets.
    """

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise SetupError("bw-gym runs Blender on Linux only. Use WSL 2, a container or a Linux machine.")
        _sweep()
        self.owner = os.getpid()
        self.root = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
        self.descriptor = os.open(self.root, os.O_RDONLY)
        fcntl.flock(self.descriptor, fcntl.LOCK_SH)
        (self.root / "blender").mkdir()
        # Each live worker takes five descriptors here, and the usual soft limit is 1,024.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65_536)), hard))
        self.context: zmq.Context = zmq.Context()
        self.context.set(zmq.MAX_SOCKETS, 16_384)
        self._names = itertools.count()
        self._lock = threading.Lock()
        self._zygote: subprocess.Popen | None = None
        self._children: set[int] = set()
        self._killed: list[int] = []
        atexit.register(self.close)

    def new_name(self) -> str:
        """Returns a name that nothing in `root` has had."""
        return str(next(self._names))

    def new_folder(self) -> Path:
        """Makes an empty folder that lasts no longer than this process."""
        folder = self.root / self.new_name()
        folder.mkdir()
        return folder

    def fork(self, **settings: Any) -> tuple[int, int]:
        """Starts a worker, and returns its pid and a descriptor of its process."""
        with self._lock:
            if not self.root.exists():
                raise ServerError("The pool has been closed.")
            for _ in range(3):
                with contextlib.suppress(ConnectionError, ProcessLookupError):
                    if self._zygote is None:
                        self._start()
                    pid = self._ask("fork", **settings)
                    self._children.add(pid)
                    return pid, linux.open_process(pid)
            raise ServerError(f"Blender keeps ending as it starts. Its last output:\n{self.last_output()}")

    def reap(self, pid: int) -> int | None:
        """Returns the exit code of a worker that has ended, or None if it went down with its zygote."""
        with self._lock, contextlib.suppress(ConnectionError):
            if pid in self._children:
                self._children.remove(pid)
                return self._ask("reap", pid=pid)
        return None

    def forget(self, pid: int) -> None:
        """Leaves a killed worker for the zygote to reap. It takes no lock, so finalizers may call it."""
        self._killed.append(pid)

    def last_output(self) -> str:
        """The end of what the zygote, and workers that failed to start, have printed."""
        return (self.root / "zygote.log").read_text(errors="replace")[-2000:]

    def _start(self) -> None:
        python = interpreter.find()
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_START_SECONDS)
        self._answers = self._control.makefile("rb")
        owner = linux.open_process(self.owner)
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "BLENDER_USER_RESOURCES": str(self.root / "blender"),
            "LC_ALL": "C.UTF-8",
            "OPENBLAS_NUM_THREADS": "1",
            "OPENIMAGEIO_THREADS": "1",
            "PYTHONHASHSEED": "0",
            "TMPDIR": str(self.root / "blender"),
        }
        if python != sys.executable:  # Our packages are built for another Python.
            environment.pop("PYTHONPATH", None)
        command = interpreter.zygote_command(str(self.root), str(theirs.fileno()), str(owner))
        with theirs, open(self.root / "zygote.log", "wb") as log:
            self._zygote = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.root,
                env=environment,
                pass_fds=(theirs.fileno(), owner),
                start_new_session=True,  # It must survive a signal to our group, in order to clean up.
            )
        os.close(owner)
        try:
            self._exchange(b"")
        except SetupError:
            self._stop()
            raise

    def _ask(self, call: str, **arguments: Any) -> Any:
        killed = {self._killed.pop() for _ in range(len(self._killed))} & self._children
        self._children -= killed
        request = {"call": call, "arguments": arguments, "killed": list(killed)}
        return self._exchange(json.dumps(request).encode() + b"\n")

    def _exchange(self, request: bytes) -> Any:
        try:
            self._control.sendall(request)
            answer = json.loads(self._answers.readline())
        except (OSError, ValueError) as error:
            self._stop()
            raise ConnectionError("the zygote has gone") from error
        except BaseException:
            self._stop()  # After Ctrl-C the late answer would be taken for the next request's.
            raise
        if "setup_error" in answer:
            raise SetupError(answer["setup_error"])
        if "error" in answer:
            raise ServerError(f"No Blender worker could be started: {answer['error']}")
        return answer["value"]

    def _stop(self) -> None:
        if self._zygote:
            self._zygote.kill()  # Its workers die with it.
            self._zygote.wait()
            self._answers.close()
            self._control.close()
        self._zygote = None
        self._children.clear()

    def close(self) -> None:
        """Ends the zygote and its workers, and removes the folder."""
        if os.getpid() == self.owner:
            with self._lock:
                self._stop()
                workspace.remove(self.root)


def _sweep() -> None:
    """Removes the folders of pools whose owner and zygote were both killed."""
    for marker in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/blender"):
        with contextlib.suppress(OSError):
            descriptor = os.open(marker.parent, os.O_RDONLY | os.O_NOFOLLOW)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(descriptor).st_uid == os.getuid():
                    workspace.remove(marker.parent)
            finally:
                os.close(descriptor)


# Keyed by pid: a forked child must neither use its parent's pool nor finalize its ZeroMQ context.
_pools: dict[int, Pool] = {}
_locks: dict[int, threading.Lock] = {}


def close_shared_pool() -> None:
    """Ends this process's pool now, for a process that will not get to run its exit handlers."""
    if pool := _pools.get(os.getpid()):
        pool.close()


def shared_pool() -> Pool:
    """Returns this process's pool."""
    pid = os.getpid()
    with _locks.setdefault(pid, threading.Lock()):
        if pid not in _pools or not _pools[pid].root.exists():
            _pools[pid] = Pool()
        return _pools[pid]
