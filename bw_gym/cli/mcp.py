"""`bw-gym mcp`."""

from pathlib import Path
from typing import Annotated

import typer

from bw_gym.cli.options import Device, JudgeName, JudgeUrl, MaxSteps, ProfileName, Sandbox

app = typer.Typer()


@app.command()
def mcp(
    task: Annotated[str, typer.Option(help="A family, a task's id in --dataset, or a task's folder.")],
    seed: Annotated[int, typer.Option(min=0, help="Picks the variant.")] = 0,
    dataset: Annotated[Path | None, typer.Option(help="A folder of benchmark tasks.")] = None,
    judge: JudgeName = "local",
    judge_base_url: JudgeUrl = None,
    profile: ProfileName = "fast",
    output: Annotated[Path, typer.Option(help="The work and its grade get a new folder here.")] = Path(
        "bw-mcp"
    ),
    max_steps: MaxSteps = None,
    device: Device = "cpu",
    log_dir: Annotated[Path | None, typer.Option(help="Record the episode in this folder.")] = None,
    sandbox: Sandbox = True,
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
