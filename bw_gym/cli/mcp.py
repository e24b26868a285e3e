"""`bw-gym mcp`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def mcp(
    task: Annotated[str, typer.Option(help="A family, a task's id in --dataset, or a task's folder.")],
    seed: Annotated[int, typer.Option(min=0, help="Picks the variant.")] = 0,
    dataset: Annotated[Path | None, typer.Option(help="A folder of benchmark tasks.")] = None,
    judge: Annotated[str, typer.Option(help="local or openai:MODEL.")] = "local",
    judge_base_url: Annotated[str | None, typer.Option(help="The judge's endpoint.")] = None,
    profile: Annotated[str, typer.Option(help="The evidence for a model judge: fast or paper.")] = "fast",
    output: Annotated[Path, typer.Option(help="The work and its grade get a new folder here.")] = Path(
        "bw-mcp"
    ),
    max_steps: Annotated[int | None, typer.Option(help="Tool calls; by default the task's.")] = None,
    device: Annotated[str, typer.Option(help="cpu, or auto to render on a GPU.")] = "cpu",
    log_dir: Annotated[Path | None, typer.Option(help="Record the episode in this folder.")] = None,
    sandbox: Annotated[bool, typer.Option(help="Confine Blender.")] = True,
) -> None:
    """Serve one episode to a coding agent, as an MCP server on standard input and output."""
    import asyncio

    from bw_gym.integrations.mcp import EpisodeServer
    from bw_reward import make_judge

    server = EpisodeServer(
        seed,
        output,
        task=task,
        dataset=dataset,
        judge=make_judge(judge, base_url=judge_base_url),
        profile=profile,
        max_steps=max_steps,
        device=device,
        log_dir=log_dir,
        sandbox=sandbox,
    )
    asyncio.run(server.serve())
