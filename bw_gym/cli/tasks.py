"""`bw-gym tasks`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bw_gym.cli.options import Sandbox

if TYPE_CHECKING:
    from bw_envs import Task

app = typer.Typer()
group = typer.Typer(
    help="List, show, check and export tasks. By itself it lists them.", rich_markup_mode=None
)
app.add_typer(group, name="tasks")

Names = Annotated[
    list[str] | None, typer.Argument(help="Families, folders or a dataset's ids. By default all.")
]
Dataset = Annotated[Path | None, typer.Option(help="A dataset in the flat or the Harbor layout.")]
Split = Annotated[str | None, typer.Option(help="Only the families for train or test.")]
Seed = Annotated[int, typer.Option(min=0, help="Picks a family's variant.")]


@group.callback(invoke_without_command=True)
def _by_itself(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_all()


@group.command("list")
def list_all(dataset: Dataset = None, split: Split = None) -> None:
    """List the families, or a dataset's tasks."""
    from bw_envs import families, load_task
    from bw_gym.cli.output import print_table

    tasks = [load_task(name, 0, dataset) for name in _chosen(None, split, dataset)]
    splits = {} if dataset else {name: family.split for name, family in families().items()}
    rows = [(t.name, splits.get(t.name, "-"), t.mode, t.modality, len(t.criteria), t.category) for t in tasks]
    print_table(("task", "split", "mode", "input", "criteria", "category"), rows)


@group.command()
def show(
    task: Annotated[str, typer.Argument(help="A family, a folder or a dataset's id.")],
    dataset: Dataset = None,
    seed: Seed = 0,
) -> None:
    """Print a task's brief, inputs and criteria."""
    from bw_envs import load_task
    from bw_gym.cli.output import console, plain, print_table

    found = load_task(task, seed, dataset)
    console.print(plain(f"{found.name}: {found.mode}, {found.modality}, {found.max_steps} steps", "bold"))
    inputs = ", ".join(f"inputs/{name}" for name in found.inputs.files) or "none"
    console.print(plain(f"\n{found.brief}\n\nInput files: {inputs}\n"))
    rows = [(c.id, c.weight, "program" if c.check else c.evidence_type, c.text) for c in found.criteria]
    print_table(("id", "weight", "evidence", "criterion"), rows)


@group.command()
def check(
    tasks: Names = None,
    dataset: Dataset = None,
    seed: Seed = 0,
    sandbox: Sandbox = True,
) -> None:
    """Check that tasks load, that their files open, and that any solution is Perfect. No model is called."""
    from blender_server import ServerError, SetupError
    from bw_envs import load_task
    from bw_gym.cli.output import console, plain

    names, wrong = _chosen(tasks, None, dataset), 0
    for name in names:
        try:
            console.print(
                plain(f"ok    {name}: {_checked(load_task(name, seed, dataset), sandbox)}"), soft_wrap=True
            )
        except SetupError:
            raise
        except (ValueError, OSError, ServerError) as error:
            console.print(plain(f"FAIL  {name}: {error}", "red"), soft_wrap=True)
            wrong += 1
    if wrong:
        raise ValueError(f"{wrong} of {len(names)} tasks failed the check.")


@group.command()
def export(
    output: Annotated[Path, typer.Option(help="A new folder.")],
    tasks: Names = None,
    split: Split = None,
    variants: Annotated[int, typer.Option(min=1, help="How many of each family, counted from --seed.")] = 1,
    seed: Seed = 0,
) -> None:
    """Write families or task folders as a dataset in the benchmark's flat layout."""
    from rich.progress import track

    from bw_envs import export as flat
    from bw_envs import families, load_task
    from bw_gym.cli.output import console, plain

    counts = {name: variants if name in families() else 1 for name in _chosen(tasks, split, None)}
    if sum(counts.values()) > flat.MAX_TASKS:
        raise ValueError(f"A dataset holds at most {flat.MAX_TASKS} tasks, since an id has four digits.")
    wanted = [(name, seed + number) for name, count in counts.items() for number in range(count)]
    steps = track(wanted, "Exporting", console=console, transient=True)
    ids = flat.export(((load_task(name, variant), variant) for name, variant in steps), output)
    console.print(plain(f"Wrote {ids[0]} to {ids[-1]} into {output}"), soft_wrap=True)


def _chosen(names: list[str] | None, split: Any, dataset: Path | None) -> list[str]:
    from bw_envs import list_tasks

    if names and split:
        raise ValueError("Name tasks or a split, not both.")
    return names or list_tasks(split and split.lower(), dataset)


def _checked(task: "Task", sandbox: bool) -> str:
    from bw_envs.own import start_objects
    from bw_gym.env import BlenderWorldEnv

    inputs = task.inputs
    notes = [f"criteria {len(task.criteria)}", f"input files {len(inputs.files)}"]
    if inputs.start:
        notes.append(f"objects at the start {len(start_objects(inputs.files[inputs.start], sandbox))}")
    if task.solution and task.load_target and all(each.check for each in task.criteria):
        with BlenderWorldEnv(task, renderer=None, sandbox=sandbox) as env:
            _, info = env.reset()
            for action in task.solution:
                *_, info = env.step(action)
                if info["error"]:
                    raise ValueError(f"its solution fails: {info['error']['message']}")
        if "grade" not in info:
            raise ValueError("its solution does not end in submit")
        if failed := [each["id"] for each in info["grade"]["criteria"] if not each["passed"]]:
            raise ValueError(f"its solution fails {', '.join(failed)}")
        notes.append(f"solution {info['grade']['score']:.1f}")
    return ", ".join(notes)
