"""A worker's life: confine itself, connect, and answer requests until it is killed."""

import errno
import os
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import bpy
import zmq

from blender_server import linux, protocol
from blender_server.errors import Fault
from blender_server.limits import Limits
from blender_server.sandbox import Sandbox, set_resource_limits
from blender_server.worker import chance, changes, fluids, headless, state
from blender_server.worker.episode import Episode
from blender_server.worker.operations import OPERATIONS


def prepare() -> None:
    """Runs once in the zygote: sets up the empty scene, and does the lazy work that forks would repeat."""
    changes.install()
    chance.install()
    fluids.install()
    headless.install()
    state.start_empty()
    warm = Episode()
    warm.begin(frame_size=16, start=None, state=None)
    for name in ("a", "b"):
        arguments = {
            "shape": "cube",
            "name": name,
            "location": [0, 0, 0],
            "size": [1, 1, 1],
            "rotation": [0] * 3,
        }
        warm.edit("add_primitive", arguments, seed=[0, 0], observe=True)
    protocol.unpack(protocol.pack([warm.observe(), warm.measure(["a", "b"])]))
    # Parsing the colour tables takes a third of a small render.
    with tempfile.TemporaryDirectory() as folder:
        bpy.data.images.new("Warm", 4, 4, float_buffer=True).save_render(f"{folder}/warm.png")
    state.start_empty()
    bpy.context.evaluated_depsgraph_get()


def serve(
    root: Path,
    sandbox: Sandbox | None,
    release_threads: Callable[[], None],
    *,
    socket_name: str,
    home: str,
    readable: Sequence[str],
    limits: dict[str, int],
    gpu_cache: str | None,
) -> None:
    """Runs in a new fork, and never returns."""
    workspace, tmp = Path(home, "workspace"), Path(home, "tmp")
    os.chdir(workspace)
    os.environ.update(HOME=str(tmp), TMPDIR=str(tmp))
    tempfile.tempdir = str(tmp)
    sys.dont_write_bytecode = True
    writable = [workspace, tmp]
    if gpu_cache:
        os.environ.update(CUDA_CACHE_PATH=gpu_cache, OPTIX_CACHE_PATH=gpu_cache)
        writable.append(Path(gpu_cache))
    set_resource_limits(Limits(**limits))
    folder = os.open(root, os.O_PATH)
    silence = os.open(os.devnull, os.O_WRONLY)
    refusal = None
    try:
        if sandbox:
            sandbox.confine_files(writable, [Path(path) for path in readable], gpu=bool(gpu_cache))
    except Exception as error:
        refusal = error
    release_threads()
    socket = zmq.Context().socket(zmq.PAIR)
    socket.connect(linux.socket_address(folder, socket_name))
    # Once the greeting is here the connection stands, and no other will be needed.
    request = socket.recv()
    os.close(folder)
    try:
        if sandbox:
            sandbox.confine_calls(gpu=bool(gpu_cache))
    except OSError as error:
        refusal = error
    if refusal:
        message = f"This kernel or container refused to confine Blender ({refusal}). Allow Landlock and "
        message += "seccomp filters in it, or pass sandbox=False for code that you trust."
        socket.send(protocol.pack([protocol.unpack(request)[0], None, ["invalid_action", message]]))
        socket.recv()
        return
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    state.settle_in(workspace, tmp)
    while True:
        socket.send(_answer(request))
        request = socket.recv()


def _answer(request: bytes) -> bytes:
    number, operation, arguments = protocol.unpack(request)
    try:
        return protocol.pack([number, OPERATIONS[operation](**arguments), None])
    except Fault as error:
        fault = error
    except BaseException as error:
        if isinstance(error, MemoryError):
            fault = Fault("limit", "Blender ran out of memory.")
        elif isinstance(error, OSError) and error.errno in (errno.EFBIG, errno.ENOSPC, errno.EDQUOT):
            fault = Fault("limit", f"The workspace passed its disk cap. {error.strerror}.")
        else:
            fault = Fault("crash", f"Blender failed in `{operation}`: {type(error).__name__}: {error}")
    return protocol.pack([number, None, [fault.kind, fault.message]])
