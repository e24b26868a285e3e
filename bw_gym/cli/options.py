"""Options that several commands take."""

from typing import Annotated

import typer

MaxSteps = Annotated[int | None, typer.Option(help="Tool calls; by default the task's.")]
JudgeName = Annotated[str, typer.Option(help="local or openai:MODEL.")]
JudgeUrl = Annotated[str | None, typer.Option(help="The judge's endpoint.")]
ProfileName = Annotated[str, typer.Option(help="The evidence for a model judge: fast or paper.")]
Device = Annotated[str, typer.Option(help="cpu, or auto to render on a GPU.")]
Sandbox = Annotated[bool, typer.Option(help="Confine Blender.")]
