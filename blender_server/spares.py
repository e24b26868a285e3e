"""Keeps a worker or two started ahead of need, so that a reset does not wait for a fork."""

import atexit
import contextlib
import os
from collections import deque
from concurrent.futures import Future
from typing import Any

from blender_server import workspace
from blender_server.client import Worker
from blender_server.errors import Fault, ServerError
from blender_server.lazy import in_background
from blender_server.pool import Pool, shared_pool

_AHEAD = 2


class _Spares:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.waiting: deque[tuple[dict[str, Any], Future[Worker]]] = deque()

    def start(self, options: dict[str, Any]) -> Worker:
        home = self.pool.new_folder()
        try:
            worker = Worker(home, **options)
            with contextlib.suppress(Fault):  # If it has been killed, its first call will say so.
                worker.call("observe", timeout=60)  # Takes the page faults of a first observation now.
            return worker
        except BaseException:
            workspace.remove(home)
            raise


_spares: dict[int, _Spares] = {}


@atexit.register
def _close() -> None:
    """Python would warn of their open sockets."""
    for _, future in list(spares.waiting) if (spares := _spares.get(os.getpid())) else ():
        if future.done() and not future.exception():
            future.result().kill()  # By now finalizers, and so `close`, do nothing.


def take(options: dict[str, Any]) -> Worker:
    """Returns a fresh worker with these options of `Worker`. Its `home` is the caller's to remove."""
    pool = shared_pool()
    if (spares := _spares.get(os.getpid())) is None or spares.pool is not pool:
        spares = _spares[os.getpid()] = _Spares(pool)
    worker = None
    while worker is None:
        try:
            made_for, future = spares.waiting.popleft()
            worker = future.result()
        except IndexError:
            worker = spares.start(options)
        except (ServerError, OSError):
            continue  # If the cause lasts, starting one now will raise it.
        else:
            if made_for != options:
                worker.close()
                workspace.remove(worker.home)
                worker = None
    while len(spares.waiting) < _AHEAD:
        spares.waiting.append((options, in_background(spares.start, options)))
    return worker
