"""The caller's side of one worker: numbered calls, with deadlines and caps enforced from outside."""

import contextlib
import os
import signal
import time
import weakref
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, get_args

import zmq
from platformdirs import user_cache_path

from blender_server import linux, protocol, workspace
from blender_server.errors import Fault, FaultKind, Interrupted, ServerError, SetupError
from blender_server.limits import MAX_RESULT_CHARS, Limits
from blender_server.pool import Pool, shared_pool

_WATCH_MS = 50
_MOST_CREDIT = 200
_START_SECONDS = 120
_MAX_REPLY_BYTES = 2**31 - 1
_MAX_THREADS = 256 + 8 * (os.cpu_count() or 1)
_PAGE = os.sysconf("SC_PAGE_SIZE")


class Worker:
    """A fresh fork of Blender with an empty scene. It is a context manager, for use by one thread at a time.

    Args:
        home: A folder whose `workspace` and `tmp` the worker may write. By default it gets a new one, which
            goes when the worker is closed.
        readable: Further folders that it may read.
        limits: Its caps.
        sandbox: Whether it is confined.
        gpu: Whether it may reach NVIDIA devices.
        threads: The most threads that Blender computes on. By default, all cores.

    Attributes:
        starved: After a timeout, whether the worker had hardly been given the processor.

    Raises:
        ServerError: If it cannot be started.
    """

    def __init__(
        self,
        home: Path | None = None,
        *,
        readable: Sequence[Path] = (),
        limits: Limits | None = None,
        sandbox: bool = True,
        gpu: bool = False,
        threads: int | None = None,
    ) -> None:
        self._pool = shared_pool()
        self._limits = limits or Limits()
        self._number = 0
        self.starved = False
        self.home = home or self._pool.new_folder()
        self.workspace = self.home / "workspace"
        self.tmp = self.home / "tmp"
        self.workspace.mkdir(exist_ok=True)
        self.tmp.mkdir(exist_ok=True)
        settings = {
            "home": str(self.home),
            "readable": [str(Path(path).resolve()) for path in readable],
            "limits": asdict(self._limits),
            "confined": sandbox,
            "threads": threads,
            "gpu_cache": _gpu_cache() if gpu and os.path.exists("/dev/nvidiactl") else None,
        }
        self._held = _Resources(self._pool, None if home else self.home)
        self._finalizer = weakref.finalize(self, self._held.release)
        self._finalizer.atexit = False
        try:
            self._start(settings)
        except BaseException:
            self.close()
            raise

    def _start(self, settings: dict[str, Any]) -> None:
        for _ in range(3):
            try:
                self._held.connect(settings)
                self.call("hello", timeout=_START_SECONDS)
                return
            except Fault as fault:
                failure = fault
            except (OSError, zmq.ZMQError) as error:
                raise ServerError(f"No Blender worker could be started: {error}") from error
        if failure.kind == "invalid_action":
            raise SetupError(failure.message)
        raise ServerError(f"A Blender worker did not start. {failure}\n{self._pool.last_output()}")

    @property
    def pid(self) -> int:
        """The worker's process id."""
        return self._held.pid

    def call(self, operation: str, /, *, timeout: float, **arguments: Any) -> Any:
        """Runs one of the worker's operations and returns its value, which the caller must validate.

        Raises:
            Fault: If it fails. Where the fault `spoils_worker`, the process has been ended.
        """
        if self._held.socket is None:
            raise Interrupted("crash", "Blender had been stopped.")
        self._number += 1
        request = protocol.pack([self._number, operation, arguments])
        try:
            return self._exchange(self._held.socket, request, timeout)
        except BaseException as error:
            if not isinstance(error, Fault) or error.spoils_worker:
                self.kill()
                if isinstance(error, Fault) and workspace.is_full(self._pool.root):
                    raise Interrupted("limit", workspace.FULL) from error
            raise

    def check_limits(self) -> workspace.Listing:
        """Raises a `Fault` if the worker is over a cap, and otherwise lists its workspace."""
        with contextlib.suppress(FileNotFoundError, ProcessLookupError), open(f"/proc/{self.pid}/statm") as f:
            _, resident, shared, *_ = map(int, f.read().split())
            self._check_memory((resident - shared) * _PAGE)
        listing = workspace.scan(self.workspace)
        self._check_disk(workspace.total_size(listing) + workspace.total_size(workspace.scan(self.tmp)))
        return listing

    def kill(self) -> None:
        """Ends the process, and waits until it can write nothing more. Its folders stay."""
        self._held.disconnect(wait=True)

    def close(self) -> None:
        """Ends the process and removes the folder that it was given by default."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _exchange(self, socket: zmq.Socket, request: bytes, timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        next_look = time.monotonic() + _WATCH_MS / 1000
        sent, queued, credit = False, None, 0.0
        while True:
            if not sent:
                with contextlib.suppress(zmq.Again):  # The worker has yet to connect, or has died.
                    socket.send(request, zmq.NOBLOCK)
                    sent = True
            wanted: list[Any] = [
                (socket, zmq.POLLIN if sent else zmq.POLLOUT),
                (self._held.process, zmq.POLLIN),
            ]
            ready = dict(zmq.zmq_poll(wanted, _WATCH_MS))
            if sent and socket in ready:
                number, value, fault = _read_reply(socket.recv(copy=False).buffer)
                if number == self._number:  # Anything else is late or forged.
                    if fault:
                        raise fault
                    return value
            elif self._held.process in ready:
                raise _explain_exit(self._pool.reap(self.pid))
            now = time.monotonic()
            if now > next_look or now > deadline + credit:
                # Time spent waiting for a core is not the call's: many envs may share few cores.
                waited = self._seconds_queued()
                queued = waited if queued is None else queued
                credit = min(waited - queued, _MOST_CREDIT * timeout)
            if now > deadline + credit:
                self.starved = credit == _MOST_CREDIT * timeout
                raise Fault("timeout", f"The call did not finish within {timeout:g} s.")
            if now > next_look:
                self._watch()
                next_look = time.monotonic() + max(_WATCH_MS / 1000, 4 * (time.monotonic() - now))

    def _watch(self) -> None:
        """Checks the caps during a long call, including the ways round `check_limits`."""
        self.check_limits()
        with contextlib.suppress(OSError, KeyError):  # It may end while we look.
            lines = Path(f"/proc/{self.pid}/status").read_text(errors="replace").splitlines()
            status = {name: value.split() for name, _, value in (line.partition(":") for line in lines)}
            self._check_memory(1024 * (int(status["RssAnon"][0]) + int(status["RssShmem"][0])))
            if int(status["Threads"][0]) > _MAX_THREADS:
                raise Fault("limit", f"The code started more than {_MAX_THREADS} threads.")
            open_files = (path.stat() for path in Path(f"/proc/{self.pid}/fd").iterdir())
            self._check_disk(sum(file.st_size for file in open_files if file.st_nlink == 0))

    def _seconds_queued(self) -> float:
        """How long it has been ready to run while other processes had the cores."""
        with contextlib.suppress(OSError):
            return int(Path(f"/proc/{self.pid}/schedstat").read_bytes().split()[1]) / 1e9
        return 0.0

    def _check_memory(self, used: int) -> None:
        if used > self._limits.memory:
            raise Fault("limit", f"Blender passed its memory cap of {self._limits.memory >> 20} MiB.")

    def _check_disk(self, used: int) -> None:
        if used > self._limits.disk:
            raise Fault("limit", f"The workspace passed its disk cap of {self._limits.disk >> 20} MiB.")


class _Resources:
    """What a worker holds, kept apart so that a worker that is never closed still lets go of it."""

    def __init__(self, pool: Pool, folder: Path | None) -> None:
        self.pool = pool
        self.folder = folder
        self.socket: zmq.Socket | None = None
        self.pid = self.process = -1

    def connect(self, settings: dict[str, Any]) -> None:
        self.disconnect(wait=True)
        self.name = f"{self.pool.new_name()}.socket"
        self.socket = self.pool.context.socket(zmq.PAIR)
        self.socket.linger = 0
        self.socket.rcvhwm = 2
        self.socket.maxmsgsize = _MAX_REPLY_BYTES
        self.socket.bind(linux.socket_address(self.pool.descriptor, self.name))
        self.pid, self.process = self.pool.fork(socket_name=self.name, **settings)

    def disconnect(self, wait: bool) -> None:
        if self.process >= 0:
            linux.kill_process(self.process)
            if wait:
                linux.wait_for(self.process)
            os.close(self.process)
            self.process = -1
            self.pool.forget(self.pid)
        if self.socket is not None:
            self.socket.close()
            self.socket = None
            (self.pool.root / self.name).unlink(missing_ok=True)

    def release(self) -> None:
        if os.getpid() == self.pool.owner:
            self.disconnect(wait=False)
            if self.folder:
                workspace.remove(self.folder)


def _gpu_cache() -> str:
    """Where the driver keeps the kernels that it compiles, which takes minutes."""
    folder = user_cache_path("bw-gym") / "gpu"
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def _read_reply(data: memoryview) -> tuple[int, Any, Fault | None]:
    with contextlib.suppress(ValueError):
        match protocol.unpack(data):
            case [int(number), value, None]:
                return number, value, None
            case [int(number), None, [kind, str(message)]] if kind in get_args(FaultKind):
                return number, None, Fault(kind, message[:MAX_RESULT_CHARS])
    raise Fault("crash", "Blender sent a reply that cannot be read.")


def _explain_exit(code: int | None) -> Fault:
    if code is None or code in (-signal.SIGKILL, -signal.SIGTERM):
        return Interrupted("crash", "Blender was killed.")
    how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
    return Fault("crash", f"Blender ended ({how}).")
