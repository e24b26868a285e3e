"""`bw-gym setup`."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def setup(python: Annotated[str, typer.Option(help="A Python 3.11 to build on.")] = "3.11") -> None:
    """Prepare a Python 3.11 with Blender for the workers. It is needed where your own Python is later."""
    from blender_server import interpreter
    from blender_server.client import Worker

    interpreter.prepare(python)
    Worker(sandbox=False).close()  # Finds missing libraries now, and compiles the kernels.
    print(f"Blender runs on {interpreter.find()}. `bw-gym doctor` checks the rest.")
