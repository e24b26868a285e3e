"""Values that are computed later: at first need, or meanwhile."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class lazy(Generic[T]):
    """Like `functools.cached_property`, whose one lock for all instances makes threads take turns in 3.11."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def in_background(compute: Callable[..., T], *arguments: Any) -> Future[T]:
    """Starts it on a thread of its own. An executor would refuse once the main thread has returned."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(compute(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
