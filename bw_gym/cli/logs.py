"""`bw-gym replay`, `export`, `analyze` and `report`."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bw_gym.cli.options import JudgeUrl, Sandbox

if TYPE_CHECKING:
    from bw_gym.analysis.runs import Outcome
    from bw_gym.trajectories import Trajectory

app = typer.Typer()

Log = Annotated[Path, typer.Argument(help="A log folder, or one episode's.", metavar="LOG_DIR")]


@app.command()
def replay(log: Log, sandbox: Sandbox = True) -> None:
    """Run episodes again, and report where each first differs. Exits with 2 if any does."""
    from bw_gym.cli.output import console, plain
    from bw_gym.trajectories import read_log
    from bw_gym.trajectories.replay import replay as run_again

    differing = 0
    for episode in read_log(log):
        if found := run_again(episode, sandbox):
            differing += 1
            text = f"the {found.what} differs at step {found.step}"
            text += f"\n  recorded: {found.recorded}\n  replayed: {found.replayed}"
        else:
            text = f"the same through all {len(episode.actions)} steps"
        console.print(plain(f"{episode.id}: {text}"), soft_wrap=True)
    raise typer.Exit(2 if differing else 0)


@app.command()
def export(
    log: Log,
    output: Annotated[Path, typer.Option(help="A new file for jsonl, or a new folder for atif.")],
    form: Annotated[
        str, typer.Option("--format", help="jsonl (one episode a line) or atif (Harbor's).")
    ] = "jsonl",
) -> None:
    """Write episodes in a format that other tools read."""
    from bw_gym.cli.output import require_new
    from bw_gym.trajectories import export as formats
    from bw_gym.trajectories import read_log

    if form.lower() not in ("jsonl", "atif"):
        raise ValueError(f"--format is jsonl or atif, not {form!r}.")
    require_new(output)
    if form.lower() == "jsonl":
        count = formats.write_lines(output, map(formats.as_row, read_log(log)))
    else:
        count = len([formats.write_atif(each, output / each.id) for each in read_log(log) if each.steps])
    print(f"Wrote {count} episodes to {output}")


@app.command()
def analyze(
    logs: Annotated[
        list[Path], typer.Argument(help="Runs. Later ones are compared with the first.", metavar="LOG_DIR...")
    ],
    judge: Annotated[str | None, typer.Option(help="openai:MODEL, to add what cannot be measured.")] = None,
    judge_base_url: JudgeUrl = None,
    top: Annotated[int, typer.Option(min=1, help="Rows in each table.")] = 15,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON instead.")] = False,
    sandbox: Sandbox = True,
) -> None:
    """Find defects, trace each to its step, and rank failures by the score that they cost."""
    import json

    from bw_gym.analysis import runs
    from bw_gym.cli.output import console, plain
    from bw_reward import OpenAIJudge, make_judge

    reviewer = None
    if judge:
        if not isinstance(model := make_judge(judge, base_url=judge_base_url), OpenAIJudge):
            raise ValueError("Measurements are always made. --judge adds a model, as in openai:MODEL.")
        (reviewer := model.roles["vision"]).key()
    found = [outcomes_of(log, sandbox, reviewer) for log in logs]
    data = []
    for log, outcomes in zip(logs, found, strict=True):
        versus = runs.difference(found[0], outcomes) if outcomes is not found[0] else None
        if as_json:
            costs = {
                of: [{"name": n, "episodes": c, "points": asdict(p)} for n, c, p in runs.costs(outcomes, of)]
                for of in ("kinds", "criteria")
            }
            change = versus and asdict(versus[0]) | {"paired": versus[1]}
            data.append(
                {"log": str(log), "episodes": list(map(asdict, outcomes)), "difference": change} | costs
            )
            continue
        _print_run(log, outcomes, top)
        if versus:
            how = f"paired on {versus[0].count} problems" if versus[1] else "unpaired"
            same = {each.judge for each in outcomes if each.judge} == {
                each.judge for each in found[0] if each.judge
            }
            warning = "" if same else " Their judges differ, so the scores may not be comparable."
            console.print(plain(f"\nMean score less that of {logs[0]}: {versus[0]}, {how}.{warning}", "bold"))
    if as_json:
        print(json.dumps(data, indent=1))


@app.command()
def report(
    log: Log,
    output: Annotated[Path, typer.Option(help="A new folder, or that of an earlier report.")],
    sandbox: Sandbox = True,
) -> None:
    """Write pages about a log that open from disk."""
    print(f"Open {write_report(log, output, sandbox)}")


def write_report(log: Path, output: Path, sandbox: bool) -> Path:
    """Writes the report, and returns its first page."""
    from bw_gym.report import site
    from bw_gym.trajectories import read_log

    read_log(log)
    site.prepare(output)
    outcomes = outcomes_of(log, sandbox, None, partial(site.write_episode, output=output, sandbox=sandbox))
    return site.write_overview(outcomes, output, log.resolve().name)


def outcomes_of(
    log: Path, sandbox: bool, reviewer: Any, then: "Callable[[Trajectory, Outcome], None] | None" = None
) -> "list[Outcome]":
    """Diagnoses each episode, holding only one a thread in memory. A damaged one is named and left out."""
    import sys

    from bw_gym.analysis import diagnose
    from bw_gym.analysis.runs import Outcome
    from bw_gym.cli.output import in_parallel, plain
    from bw_gym.trajectories import Trajectory
    from bw_gym.trajectories.reader import episode_folders

    def one(folder: Path) -> Outcome | None:
        try:
            episode = Trajectory(folder)
            outcome = Outcome.of(episode, diagnose(episode, reviewer, sandbox))
            if then:
                then(episode, outcome)
        except ValueError as error:
            print(plain(f"Left out {folder.name}: {error}"), file=sys.stderr)
            return None
        return outcome

    return [each for each in in_parallel(one, episode_folders(log), "Reading episodes") if each]


def _print_run(log: Path, outcomes: "list[Outcome]", top: int) -> None:
    from bw_gym.analysis import runs
    from bw_gym.cli.output import console, plain, print_table

    scores = [score for _, score in runs.scored(outcomes)]
    mean = f"mean score {runs.Estimate.of(scores)}" if scores else "no score"
    judges = "; ".join(sorted({each.judge for each in outcomes if each.judge}))
    others = len(outcomes) - len(scores)
    heading = f"\n{log}: {len(outcomes)} episodes, {others} unscored or unfinished, {mean} ({judges})"
    console.print(plain(heading, "bold"))
    for of, title in (("kinds", "kind of failure"), ("criteria", "failed criterion")):
        if rows := runs.costs(outcomes, of)[:top]:
            console.print()
            print_table((title, "episodes", "points off the mean [95%]"), rows)
    worst = sorted((each for each in outcomes if each.defects), key=lambda each: each.score or 0)
    for outcome in worst[:top]:
        console.print(
            plain(
                f"\n{outcome.id}  {outcome.status if outcome.score is None else round(outcome.score, 1)}",
                "bold",
            )
        )
        for defect in outcome.defects[:top]:
            quote = f' The brief: "{defect.quote}"' if defect.quote else ""
            step = "?" if defect.step is None else defect.step
            console.print(plain(f"  step {step}, {defect.kind}: {defect.message}{quote}"))
    if len(worst) > top:
        console.print(
            f"\n{len(worst) - top} more episodes have findings: see --json, --top or `bw-gym report`."
        )
