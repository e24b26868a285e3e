"""`bw-gym evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bw_gym.cli.options import JudgeUrl, RequestFields, Sandbox, request_fields

app = typer.Typer()


@app.command()
def evaluate(
    dataset: Annotated[Path, typer.Option(help="The tasks, in the flat or the Harbor layout.")],
    submissions: Annotated[Path, typer.Option(help="Holds a TASK_ID.zip or a folder TASK_ID for each task.")],
    output: Annotated[Path, typer.Option(help="A new folder for results and evidence.")],
    judge: Annotated[str, typer.Option(help="openai:MODEL")],
    judge_base_url: JudgeUrl = None,
    inspector_model: Annotated[str | None, typer.Option(help="Another model to inspect files.")] = None,
    planner_model: Annotated[str | None, typer.Option(help="Another model to place cameras.")] = None,
    judge_options: RequestFields = "{}",
    task: Annotated[list[str] | None, typer.Option(help="Score only this task. May be repeated.")] = None,
    profile: Annotated[str, typer.Option(help="paper or fast.")] = "paper",
    device: Annotated[str, typer.Option(help="auto (OptiX, then CUDA, then the CPU) or cpu.")] = "auto",
    workers: Annotated[int, typer.Option(min=1, help="Tasks judged at once.")] = 4,
    max_requests: Annotated[int, typer.Option(min=1, help="Model requests in flight at once.")] = 16,
    memory: Annotated[int, typer.Option(min=1, help="GiB that one Blender may use.")] = 16,
    resume: Annotated[bool, typer.Option(help="Go on with the run in --output.")] = False,
    dry_run: Annotated[bool, typer.Option(help="Check the files and estimate the cost.")] = False,
    cache: Annotated[bool, typer.Option(help="Reuse the models' earlier replies.")] = True,
    sandbox: Sandbox = True,
) -> None:
    """Score submissions to the benchmark's tasks. Exits with 2 if any task failed or is unscored."""
    from blender_server import Limits
    from bw_envs.dataset import open_dataset
    from bw_gym.cli.output import showing_results
    from bw_reward import make_judge
    from bw_reward.evaluation import Entry, Evaluation, find_submissions

    options = request_fields(judge_options, "--judge-options")
    roles = {"inspector": inspector_model, "planner": planner_model}
    chosen = make_judge(
        judge, base_url=judge_base_url, options=options, max_requests=max_requests, cache=cache, **roles
    )
    found = open_dataset(dataset)
    tasks = {each.name: each for each in map(found.task, task or found.ids)}
    sources = find_submissions(submissions, list(tasks))
    entries = [Entry(each, each.modality, sources.get(name)) for name, each in tasks.items()]
    run = Evaluation(
        entries, output, chosen, profile, device=device, sandbox=sandbox, limits=Limits(memory << 30)
    )
    if dry_run:
        _print_estimate(run.estimate())
        return
    with showing_results("Judging", len(entries)) as report:
        summary = run.run(workers, resume, report)
    _print_summary(summary, output)
    if not all(row["ok"] for row in summary["results"]):
        raise typer.Exit(2)


def _print_estimate(estimate: dict[str, Any]) -> None:
    from bw_gym.cli.output import console, plain

    for name, reason in estimate["unusable"].items():
        console.print(plain(f"{name}  {reason}"), soft_wrap=True)
    minutes, (least, most) = estimate["render_seconds"] / 60, estimate["model_calls"]
    console.print(
        f"To score: {estimate['to_score']}. Missing or bad, and so 0: {len(estimate['unusable'])}. "
        f"Already done: {estimate['done']}.\n"
        f"Rendering: about {f'{minutes / 60:.1f} hours' if minutes > 90 else f'{minutes:.1f} minutes'} here, "
        f"if all scenes cost as much as the first.\nModel calls: {least} to {most}, without retries.",
        soft_wrap=True,
    )


def _print_summary(summary: dict[str, Any], output: Path) -> None:
    from bw_gym.cli.output import console, figures, plain, print_table
    from bw_reward.results import GROUPS

    rows = [[name, *figures(summary[name].values())] for name in GROUPS]
    console.print()
    print_table(("", "tasks", "completed", "scored", "Score", "Rubric", "Dimension", "Perfect"), rows)
    note = f"\nJudge {summary['judge']}, profile {summary['profile']}. Saved {output / 'summary.json'}"
    console.print(plain(note), soft_wrap=True)
    if not summary["complete"]:
        console.print(
            "The run is incomplete: some tasks are unscored. Try them again with --resume.", style="bold red"
        )
