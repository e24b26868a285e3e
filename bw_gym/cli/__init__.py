"""The `bw-gym` command. Each module has an `app` with some commands, and imports what they need only when they run."""

import importlib
import pkgutil
import sys

import typer

app = typer.Typer(
    help="A reinforcement-learning environment for 3D creation, on real Blender.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for found in pkgutil.iter_modules(__path__):
    if found.name not in ("__main__", "options", "output"):
        app.add_typer(importlib.import_module(f"{__name__}.{found.name}").app)


def main() -> None:
    """Runs the command. Wrong input or set-up ends with its message and exit code 1, not with a traceback."""
    try:
        app()
    except (ValueError, OSError, RuntimeError) as error:
        from blender_server import ServerError
        from bw_reward import JudgeError

        if isinstance(error, RuntimeError) and not isinstance(error, ServerError | JudgeError):
            raise
        sys.exit(f"bw-gym: {error}")
