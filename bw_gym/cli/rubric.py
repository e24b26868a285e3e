"""`bw-gym rubric`."""

from pathlib import Path
from typing import Annotated

import typer

from bw_gym.cli.options import Sandbox

app = typer.Typer()


@app.command()
def rubric(
    folder: Annotated[Path, typer.Argument(help="A task's folder, with its brief and inputs.")],
    model: Annotated[str | None, typer.Option(help="The model that drafts and revises.")] = None,
    reviewer: Annotated[list[str] | None, typer.Option(help="Another model. Give two or more.")] = None,
    base_url: Annotated[str | None, typer.Option(help="Any OpenAI-style endpoint.")] = None,
    submission: Annotated[Path | None, typer.Option(help="A folder with a final.blend to try it on.")] = None,
    despite_problems: Annotated[bool, typer.Option(help="Go on if the model faults the inputs.")] = False,
    force: Annotated[bool, typer.Option(help="Replace a rubric, which is kept as a .bak.")] = False,
    freeze: Annotated[
        bool, typer.Option(help="Only freeze the rubric as it is. No model is called.")
    ] = False,
    sandbox: Sandbox = True,
) -> None:
    """Have models draft, try, review and revise a task's rubric, and freeze it under a hash."""
    from bw_envs import rubric_builder
    from bw_envs.own import TaskFolder
    from bw_gym.cli.output import console, plain, print_table
    from bw_reward import Endpoint

    task = TaskFolder.read(folder)
    if freeze == bool(model):
        raise ValueError("Give either --model with two --reviewer, or --freeze.")
    if not model:
        rubric_builder.freeze(task, criteria := task.rubric().criteria)
    elif task.rubric_file and not force:
        raise ValueError(f"{task.rubric_file} exists. Pass --force to replace it.")
    else:
        author, *reviewers = (
            Endpoint(name.removeprefix("openai:"), base_url) for name in (model, *(reviewer or ()))
        )
        criteria = rubric_builder.build(
            task,
            author,
            reviewers,
            submission=submission,
            despite_problems=despite_problems,
            sandbox=sandbox,
            on_step=console.print,
        )
    print_table(
        ("id", "weight", "evidence", "criterion"),
        [(c.id, c.weight, c.evidence_type, c.text) for c in criteria],
    )
    console.print(plain(f"Froze {folder / 'rubric.json'}"), soft_wrap=True)
