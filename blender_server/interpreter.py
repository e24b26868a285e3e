"""The Python that runs Blender, which must be 3.11 whatever the caller's is."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

from blender_server.errors import SetupError

VARIABLE = "BW_BLENDER_PYTHON"
PACKAGES = (
    "bpy==4.2.*",
    "msgpack",
    "numba",
    "numpy",
    "pillow",
    "py-landlock",
    "pyseccomp",
    "pyyaml",
    "pyzmq",
)

# Takes this package from the caller's installation, and nothing else that lies beside it.
_BOOTSTRAP = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("blender_server", sys.argv.pop(1))
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
from blender_server.zygote import main
main()
"""


def prepared() -> Path:
    """Where `prepare` puts its interpreter."""
    from platformdirs import user_data_path  # The zygote imports this module, and need not have it.

    return user_data_path("bw-gym") / "blender-4.2" / "bin" / "python"


def find() -> str:
    """The one that `$BW_BLENDER_PYTHON` names, else this one if it has bpy, else the prepared one.

    Raises:
        SetupError: If there is none.
    """
    if named := os.environ.get(VARIABLE):
        if not (path := Path(named).expanduser().absolute()).is_file() or not os.access(path, os.X_OK):
            raise SetupError(
                f"{VARIABLE} is {named!r}, which is not a program. Name a Python 3.11 that has bpy."
            )
        return str(path)
    if importlib.util.find_spec("bpy") and sys.version_info[:2] == (3, 11):
        return sys.executable
    if prepared().exists():
        return str(prepared())
    raise SetupError(
        f"Blender needs Python 3.11 with bpy, and this is Python {sys.version.split()[0]} without it. Run "
        f"`bw-gym setup` once to prepare one, or name one in {VARIABLE}."
    )


def zygote_command(*arguments: str) -> list[str]:
    """The command that starts a zygote."""
    return [find(), "-P", "-c", _BOOTSTRAP, str(Path(__file__).with_name("__init__.py")), *arguments]


def prepare(python: str = "3.11") -> Path:
    """Makes an environment with Blender in it, using uv, which fetches Python 3.11 if the machine has none.

    Raises:
        SetupError: If that fails. uv has then said why.
    """
    uv, target = [sys.executable, "-m", "uv"], prepared()
    for command in (
        ["venv", "--allow-existing", "--no-project", "--python", python, str(target.parents[1])],
        ["pip", "install", "--python", str(target), *PACKAGES],
    ):
        if subprocess.run([*uv, *command], check=False).returncode:
            raise SetupError(
                f"`uv {command[0]}` failed, as it says above. --python names a Python 3.11 to use."
            )
    return target
