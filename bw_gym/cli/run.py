"""`bw-gym run`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

from bw_gym.cli.options import (
    Device,
    JudgeName,
    JudgeUrl,
    MaxSteps,
    ProfileName,
    RequestFields,
    Sandbox,
    request_fields,
)

app = typer.Typer()


@app.command()
def run(
    model: Annotated[str, typer.Option(help="The policy's name at its endpoint.")],
    task: Annotated[
        list[str] | None, typer.Option(help="A family, an id in --dataset or a folder. May be repeated.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="All families of train or test.")] = None,
    dataset: Annotated[Path | None, typer.Option(help="Benchmark tasks; all of them without --task.")] = None,
    episodes: Annotated[int, typer.Option(min=1, help="Episodes of each task.")] = 1,
    parallel: Annotated[int, typer.Option(min=1, help="Episodes played at once.")] = 4,
    seed: Annotated[int, typer.Option(min=0, help="The first variant of each family.")] = 0,
    output: Annotated[Path, typer.Option(help="A new folder for results and submissions.")] = Path("bw-run"),
    resume: Annotated[bool, typer.Option(help="Go on with the run in --output.")] = False,
    base_url: Annotated[str | None, typer.Option(help="The model's OpenAI-style endpoint.")] = None,
    model_options: RequestFields = "{}",
    text_only: Annotated[bool, typer.Option("--text-only", help="Send the model no pictures.")] = False,
    context_tokens: Annotated[int, typer.Option(min=1000, help="The most that messages take.")] = 100_000,
    retries: Annotated[int, typer.Option(min=0, help="Repeats of a request that fails.")] = 8,
    max_steps: MaxSteps = None,
    judge: JudgeName = "local",
    judge_base_url: JudgeUrl = None,
    profile: ProfileName = "fast",
    device: Device = "cpu",
    log_dir: Annotated[Path | None, typer.Option(help="Record the episodes in this folder.")] = None,
    sandbox: Sandbox = True,
) -> None:
    """Have a model play tasks, and print its scores. Exits with 2 if any episode is unscored."""
    from bw_envs import list_tasks
    from bw_gym.agent import Model, ModelError
    from bw_gym.cli.output import showing_results
    from bw_gym.run import Run
    from bw_reward import make_judge

    request = request_fields(model_options, "--model-options")
    if (task and split) or not (task or split or dataset):
        raise ValueError("Say what to play, with one of --task, --split and --dataset.")
    policy = Model(
        model,
        base_url,
        options=request,
        retries=retries,
        images=not text_only,
        context_tokens=context_tokens,
    )
    planned = Run(
        policy,
        task or list_tasks(split, dataset),  # type: ignore[arg-type]
        episodes,
        seed,
        output,
        dataset=dataset,
        judge=make_judge(judge, base_url=judge_base_url),
        profile=profile,
        device=device,
        max_steps=max_steps,
        log_dir=log_dir,
        sandbox=sandbox,
    )
    try:
        with showing_results("Playing", len(planned.jobs)) as report:
            summary, results = planned.play(parallel, resume, report)
    except ModelError as error:
        raise ValueError(str(error)) from error
    _print_table(model, summary, results, output)
    if not summary["complete"]:
        raise typer.Exit(2)


def _print_table(model: str, summary: dict[str, Any], results: list[dict[str, Any]], output: Path) -> None:
    from bw_gym.cli.output import console, figures, plain, print_table

    overall, scored = summary["overall"], [each for each in results if each["score"] is not None]
    means = {
        "Score": overall["mean_score"],
        "Rubric": overall["mean_rubric_score"],
        "Dimension": overall["mean_dimension_score"],
        "Perfect": overall["perfect_rate"],
        "Text": summary["text"]["mean_score"],
        "MM": summary["multimodal"]["mean_score"],
        "Tool calls": fmean(each["tool_calls"] for each in scored) if scored else None,
        "Output tokens": fmean(each["output_tokens"] for each in scored) if scored else None,
    }
    console.print()
    print_table(list(means), [figures(means.values())])
    note = f"\n{model}: means over {len(results)} episodes. Judge {summary['judge']}, profile {summary['profile']}."
    console.print(plain(f"{note} Saved {output / 'summary.json'}"), soft_wrap=True)
    if not summary["complete"]:
        missing = len(results) - len(scored)
        console.print(f"Unscored episodes: {missing}. Try them again with --resume.", style="bold red")
