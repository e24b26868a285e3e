"""`bw-gym rescore`, `compare` and `pairs`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bw_gym.cli.options import Device, JudgeUrl, Sandbox

if TYPE_CHECKING:
    from bw_gym.research.cases import Case
    from bw_reward import Judge

app = typer.Typer()

Stored = Annotated[Path, typer.Argument(help="A log folder, or the output of `evaluate`.", metavar="LOG_DIR")]
_JUDGES = "local, openai:MODEL, FILE.py:Class or package.module:Class"


@app.command()
def rescore(
    log: Stored,
    judge: Annotated[str, typer.Option(help=f"{_JUDGES}.")],
    label: Annotated[
        str | None, typer.Option(help="What to keep the grades under; by default the judge's name.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="New grades for each episode.")] = 1,
    resume: Annotated[bool, typer.Option(help="Count the grades that are there towards --repeats.")] = False,
    judge_base_url: JudgeUrl = None,
    profile: Annotated[str | None, typer.Option(help="fast or paper; by default the evidence's own.")] = None,
    device: Device = "cpu",
    workers: Annotated[int, typer.Option(min=1, help="Episodes judged at once.")] = 4,
    sandbox: Sandbox = True,
) -> None:
    """Have a judge decide every criterion of stored evidence. Exits with 2 if any is left unscored."""
    from bw_gym.research.cases import find_cases
    from bw_gym.research.judges import load_judge

    chosen = load_judge(judge, judge_base_url)
    label = label or chosen.name
    jobs = [
        case for case in find_cases(log) for _ in range(repeats - (len(case.grades(label)) if resume else 0))
    ]
    failures = _rescore(jobs, chosen, label, workers, profile=profile, device=device, sandbox=sandbox)
    print(f"Kept {len(jobs) - failures} grades under {label!r}; {failures} unscored.")
    raise typer.Exit(2 if failures else 0)


@app.command()
def compare(
    log: Stored,
    judge: Annotated[
        list[str],
        typer.Option(help="A label from `rescore`, or 'reward'. Repeat it; the first is the reference."),
    ],
    labels: Annotated[
        Path | None, typer.Option(help="A table of episode, item and value, as the reference.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Criteria and disagreements to show.")] = 15,
    as_json: Annotated[bool, typer.Option("--json", help="Print everything as JSON instead.")] = False,
) -> None:
    """Measure agreement between judges, or with a file of labels."""
    import json

    from bw_gym.research.agreement import Side, agreement, conduct
    from bw_gym.research.cases import find_cases
    from bw_gym.research.labels import read_labels

    cases = find_cases(log)
    if len({case.id for case in cases}) < len(cases):
        raise ValueError(f"{log} holds several runs with the same ids. Name the folder of one.")
    sides = [Side.of(cases, name) for name in judge]
    if labels:
        criteria = {case.id: [each["id"] for each in case.task["criteria"]] for case in cases}
        sides.insert(0, Side("labels", read_labels(labels, criteria), {}))
    results = {
        "judges": [conduct(cases, name) for name in judge],
        "agreement": [agreement(cases, sides[0], side) for side in sides[1:]],
    }
    if as_json:
        print(json.dumps(results, indent=1))
    else:
        _print_comparison(results, top)


@app.command()
def pairs(
    log: Stored,
    output: Annotated[Path | None, typer.Option(help="A new JSON Lines file for the pairs.")] = None,
    built_in: Annotated[
        bool, typer.Option(help="First record solutions and their flaws in LOG_DIR.")
    ] = False,
    task: Annotated[
        list[str] | None, typer.Option(help="With --built-in: only this family. May be repeated.")
    ] = None,
    variants: Annotated[int, typer.Option(min=1, help="With --built-in: variants of each family.")] = 1,
    by: Annotated[str, typer.Option(help="The label of the grades that order logged episodes.")] = "reward",
    margin: Annotated[float, typer.Option(min=0, help="The least difference in score for a pair.")] = 5.0,
    judge: Annotated[
        str | None, typer.Option(help=f"Test this judge on the built-in pairs: {_JUDGES}.")
    ] = None,
    judge_base_url: JudgeUrl = None,
    sandbox: Sandbox = True,
) -> None:
    """Export preference pairs, and test a judge on those whose order is known by construction."""
    from bw_envs import list_tasks
    from bw_gym.cli.output import in_parallel, print_table, require_new
    from bw_gym.research import pairs as preferences
    from bw_gym.research.cases import find_cases
    from bw_gym.research.judges import load_judge
    from bw_gym.trajectories.export import write_lines

    if not output and not judge:
        raise ValueError("Name a file with --output, a judge to test with --judge, or both.")
    if output:
        require_new(output)
    chosen = load_judge(judge, judge_base_url) if judge else None
    if built_in:
        missing = preferences.missing_built_ins(log, task or list_tasks(), variants)
        in_parallel(lambda job: preferences.play_built_in(log, *job, sandbox), missing, "Playing")
    found = list(preferences.find_pairs(find_cases(log), by, margin))
    if not found:
        raise ValueError(
            f"No two episodes of one problem have {by!r} scores {margin:g} apart. --built-in makes pairs."
        )
    if output:
        print(f"Wrote {write_lines(output, (pair.as_row() for pair in found))} pairs to {output}")
    if chosen:
        known = dict.fromkeys(case for pair in found if pair.defect for case in (pair.chosen, pair.rejected))
        if not known:
            raise ValueError("A judge is tested on the built-in pairs. Add --built-in.")
        failures = _rescore(
            [case for case in known if not case.grades(chosen.name)], chosen, chosen.name, 4, sandbox=sandbox
        )
        rows = preferences.accuracy_by_defect(found, chosen.name).items()
        print_table(
            ("defect", "pairs", f"accuracy of {chosen.name}"),
            [(name, n, f"{share:.0%}") for name, (n, share) in rows],
        )
        raise typer.Exit(2 if failures else 0)


def _rescore(jobs: "list[Case]", judge: "Judge", label: str, workers: int, **options: Any) -> int:
    """Returns how many were left unscored."""
    from bw_gym.cli.output import console, in_parallel, plain
    from bw_gym.research.cases import REWARD

    if label == REWARD:
        raise ValueError(f"{REWARD!r} stands for an episode's own grade. Choose another --label.")
    reasons = in_parallel(lambda case: case.rescore(judge, label, **options), jobs, "Judging", workers)
    for case, reason in zip(jobs, reasons, strict=True):
        if reason:
            console.print(plain(f"{case.id} is unscored: {reason}"))
    return sum(map(bool, reasons))


def _print_comparison(results: dict[str, Any], top: int) -> None:
    from bw_gym.cli.output import console, figures, plain, print_table

    cells = partial(figures, digits=2)
    names = [name.replace("_", " ") for name in results["judges"][0]]
    print_table(
        ("", *(each["judge"] for each in results["judges"])),
        list(zip(names, *(cells(each.values()) for each in results["judges"]), strict=True))[1:],
    )
    for found in results["agreement"]:
        console.print(plain(f"\n{found['judge']} against {found['reference']}", "bold"))
        worst = sorted(found["criteria"].items(), key=lambda row: row[1]["equal"])[:top]
        rows = [
            ("score", found["score"]),
            *found["dimensions"].items(),
            ("all verdicts", found["verdicts"]),
            *worst,
        ]
        print_table(
            ("", "count", "equal", "mean difference", "kappa", "Spearman"),
            [(name, *cells(row.values())) for name, row in rows],
        )
        accuracy, count = cells([found["pairwise"]["accuracy"]])[0], found["pairwise"]["pairs"]
        console.print(
            f"\nPairwise accuracy {accuracy} on {count} pairs. {len(found['disagreements'])} disagreements."
        )
        for each in found["disagreements"][:top]:
            console.print(plain(f"\n{each['episode']}  {each['item']}"))
            for side, value, reason in zip(
                ("reference", "judge"), each["values"], each["reasons"], strict=True
            ):
                console.print(plain(f"  {found[side]}: {value:g}  {reason}"))
