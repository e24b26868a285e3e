"""Starting or joining Ray. This module does not import Ray until it has set what keeps Ray to itself."""

import os
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


@contextmanager
def ray_cluster(address: str | None = None, **options: Any) -> Iterator[None]:
    """Joins the cluster at `address`, or else runs a private Ray on loopback, until the block ends.

    A plain `ray.init()` looks for an outward address, and asks cloud metadata servers where it is. The private
    one does neither. Enter this block before you import Ray.

    Args:
        address: The head node's "HOST:PORT", or "auto". Each node needs bw-gym installed.
        **options: Further arguments of `ray.init`.
    """
    with _environment({"RAY_USAGE_STATS_ENABLED": "0"}), tempfile.TemporaryDirectory() as home:
        if address:
            import ray

            ray.init(address, **options)
        else:
            _start_on_loopback(Path(home), options)
            import ray
        try:
            yield
        finally:
            ray.shutdown()


def _start_on_loopback(home: Path, options: dict[str, Any]) -> None:
    # Ray takes a node that has this file for one whose cloud it knows.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    # Workers keep the real home, where caches and unscored submissions belong.
    restored = {"HOME": str(Path.home())}
    restored["RAY_AUTH_TOKEN_PATH"] = os.environ.get("RAY_AUTH_TOKEN_PATH", str(home / ".ray" / "auth_token"))
    runtime = dict(options.get("runtime_env") or {})
    runtime["env_vars"] = restored | runtime.get("env_vars", {})
    private = {"HOME": str(home), "PYTHONUSERBASE": site.getuserbase()}
    with _environment(private | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}):
        import ray
        from ray._private import ray_constants

        # The variable is read on import, which may have come earlier.
        ray_constants.ENABLE_RAY_CLUSTER = False
        options = {"include_dashboard": False, **options, "runtime_env": runtime}
        ray.init("local", _node_ip_address="127.0.0.1", **options)


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)
