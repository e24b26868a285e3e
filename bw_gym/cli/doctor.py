"""`bw-gym doctor`."""

from typing import Annotated

import typer

from bw_gym.cli.options import JudgeUrl

app = typer.Typer()


@app.command()
def doctor(
    judge: Annotated[
        str, typer.Option(help="With openai:MODEL, its endpoint is asked for its models.")
    ] = "local",
    judge_base_url: JudgeUrl = None,
    device: Annotated[
        str, typer.Option(help="auto tries a GPU, whose first render takes minutes; or cpu.")
    ] = "auto",
) -> None:
    """Check Blender, the sandbox, the render device and the judge, and say how to mend what is wrong."""
    from bw_gym.checkup import diagnose
    from bw_gym.cli.output import console, plain, print_table

    with console.status("Starting Blender"):
        findings = diagnose(judge, judge_base_url, device)
    marks = {True: plain("ok", "green"), False: plain("FAIL", "bold red"), None: plain("skipped", "yellow")}
    print_table(("", "check", "finding"), [(marks[each.ok], each.name, each.text) for each in findings])
    if not all(each.ok for each in findings):
        raise typer.Exit(1)
