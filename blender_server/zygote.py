"""The process that loads Blender once, forks workers from it, and cleans up when its owner is gone.

Its arguments are the pool's folder, a socket that carries
one JSON value per line, and a descriptor of the owning process.
"""

import ctypes
import gc
import importlib.util
import json
import os
import select
import signal
import socket
import sys
import traceback
from pathlib import Path
from typing import Any

from blender_server import linux, workspace
from blender_server.errors import SetupError
from blender_server.interpreter import PACKAGES

_LIBRARIES = "libx11-6 libxi6 libxrender1 libxfixes3 libxxf86vm1 libxkbcommon0 libsm6 libgl1 libgomp1"
_PR_SET_PDEATHSIG = 1


class _ThreadLimit(ctypes.Structure):
    """A `tbb::global_control`. While it is held at 1, TBB starts no thread that a fork would lose."""

    _fields_ = (("value", ctypes.c_size_t), ("next", ctypes.c_void_p), ("parameter", ctypes.c_int))

    def hold(self, libraries: Path, threads: int) -> None:
        self.value = threads
        self._libraries = libraries
        self._tbb = ctypes.CDLL(str(libraries / "libtbb.so.2"))
        self._tbb._ZN3tbb10interface914global_control15internal_createEv(ctypes.byref(self))

    def change(self, threads: int | None) -> None:
        self._tbb._ZN3tbb10interface914global_control16internal_destroyEv(ctypes.byref(self))
        if threads:
            self.hold(self._libraries, threads)


def _load_blender() -> _ThreadLimit:
    """Imports bpy and leaves the process with a single thread, so that it is safe to fork."""
    spec = importlib.util.find_spec("bpy")
    if spec is None or spec.origin is None:
        version = ".".join(map(str, sys.version_info[:2]))
        raise SetupError(
            f"{sys.executable} (Python {version}) has no Blender, whose wheel needs Python 3.11 on x86-64 Linux. "
            "Run `bw-gym setup` to prepare one."
        )
    libraries = Path(spec.origin).parent / "lib"
    limit = _ThreadLimit()
    try:
        limit.hold(libraries, 1)
        import bpy
    except (ImportError, OSError) as error:
        raise SetupError(
            f"Blender cannot load: {error}. It needs bpy 4.2 and some system libraries; on Debian or Ubuntu "
            f"run `apt-get install {_LIBRARIES}`."
        ) from error
    if bpy.app.version[:2] != (4, 2):
        raise SetupError(f"Found Blender {bpy.app.version_string}. Run `pip install 'bpy==4.2.*'`.")
    ctypes.CDLL(str(next(libraries.glob("libOpenEXR.so*"))))._ZN7Imf_3_220setGlobalThreadCountEi(0)
    return limit


class _Zygote:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.children: set[int] = set()
        self._threads = _load_blender()
        try:
            from blender_server.sandbox import Sandbox
            from blender_server.worker import server
        except ModuleNotFoundError as error:
            packages = " ".join(map(repr, PACKAGES))
            raise SetupError(f"{error}. Run `{sys.executable} -m pip install {packages}`.") from error
        self._server = server
        server.prepare()
        self._sandbox: Sandbox | SetupError
        try:
            self._sandbox = Sandbox()
        except SetupError as error:
            self._sandbox = error
        # The collector would otherwise write to, and so copy, every page of objects in every fork.
        gc.collect()
        gc.freeze()
        gc.set_threshold(50_000)  # Reading a large scene makes many objects, and no garbage.
        linux.release_memory()  # A fork takes as long as there are pages to map.

    def fork(self, confined: bool, threads: int | None, **settings: Any) -> int:
        sandbox = self._sandbox if confined else None
        if isinstance(sandbox, SetupError):
            raise SetupError(str(sandbox))
        parent = os.getpid()
        pid = os.fork()
        if pid:
            self.children.add(pid)
            return pid
        try:
            linux.call("prctl", _PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            if os.getppid() == parent:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                for descriptor in sys.argv[2:]:
                    os.close(int(descriptor))
                self._server.serve(self.root, sandbox, lambda: self._threads.change(threads), **settings)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)

    def reap(self, pid: int) -> int:
        self.children.remove(pid)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _serve(zygote: _Zygote, control: socket.socket, owner: int) -> None:
    poller = select.poll()
    poller.register(control, select.POLLIN)
    poller.register(owner, select.POLLIN)
    lines = control.makefile("rb")
    unwanted: set[int] = set()
    # The owner waits for each answer, so no second line is ever left in the buffer.
    while all(ready != owner for ready, _ in poller.poll()) and (line := lines.readline()):
        request = json.loads(line)
        unwanted.update(request["killed"])
        answer: dict[str, Any]
        try:
            answer = {"value": getattr(zygote, request["call"])(**request["arguments"])}
        except SetupError as error:
            answer = {"setup_error": str(error)}
        except OSError as error:
            answer = {"error": str(error)}
        control.sendall(json.dumps(answer).encode() + b"\n")
        ended = {pid for pid in unwanted if os.waitpid(pid, os.WNOHANG)[0]}
        unwanted -= ended
        zygote.children -= ended


def main() -> None:
    """Serves the owner until it ends, then leaves no process and no folder behind."""
    root, control, owner = Path(sys.argv[1]), socket.socket(fileno=int(sys.argv[2])), int(sys.argv[3])
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A scheduler signals the whole job; cleaning comes last.
    zygote = None
    try:
        try:
            zygote = _Zygote(root)
        except SetupError as error:
            control.sendall(json.dumps({"setup_error": str(error)}).encode() + b"\n")
        else:
            control.sendall(b'{"value": null}\n')
            _serve(zygote, control, owner)
    except ConnectionError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        for pid in zygote.children if zygote else ():
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        # An owner that lives on sees the socket close and kills us, and its episodes keep their folders.
        control.shutdown(socket.SHUT_RDWR)
        linux.wait_for(owner)
        workspace.remove(root)
        os._exit(0)  # Blender can crash in the interpreter's own shutdown.
