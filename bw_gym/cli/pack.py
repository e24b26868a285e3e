"""`bw-gym pack`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def pack(
    folder: Annotated[Path, typer.Argument(help="Holds final.blend and the other deliverables.")],
    task_id: Annotated[str, typer.Option("--task-id", "--task", help="Such as bw_0001.")],
    output: Annotated[Path, typer.Option(help="The folder for TASK_ID.zip.")] = Path("submissions"),
    force: Annotated[bool, typer.Option(help="Replace a ZIP that is already there.")] = False,
) -> None:
    """Write a submission as the ZIP that the benchmark takes."""
    import re

    from bw_gym.cli.output import console, plain
    from bw_reward import archive

    if not re.fullmatch(r"\w[\w.-]*", task_id):
        raise ValueError(f"A task's id is like bw_0001, not {task_id!r}.")
    if (target := output / f"{task_id}.zip").exists() and not force:
        raise ValueError(f"{target} exists. Pass --force to replace it.")
    names = archive.pack(folder, task_id, target)
    console.print(plain(f"Packed {len(names)} file{'s' * (len(names) > 1)} into {target}"), soft_wrap=True)
