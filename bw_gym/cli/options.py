"""Options that several commands take."""

import json
from typing import Annotated, Any

import typer

MaxSteps = Annotated[int | None, typer.Option(help="Tool calls; by default the task's.")]
JudgeName = Annotated[str, typer.Option(help="local or openai:MODEL.")]
JudgeUrl = Annotated[str | None, typer.Option(help="The judge's endpoint.")]
ProfileName = Annotated[str, typer.Option(help="The evidence for a model judge: fast or paper.")]
Device = Annotated[str, typer.Option(help="cpu, or auto to render on a GPU.")]
RequestFields = Annotated[str, typer.Option(help="Further fields of each request, as JSON.")]
Sandbox = Annotated[bool, typer.Option(help="Confine Blender.")]


def request_fields(text: str, flag: str) -> dict[str, Any]:
    """Reads the value of a `RequestFields` option."""
    try:
        return {**json.loads(text)}
    except (ValueError, TypeError) as error:
        raise ValueError(f"""{flag} takes a JSON object, as in '{{"temperature": 0.7}}'.""") from error
