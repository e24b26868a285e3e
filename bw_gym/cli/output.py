"""What several commands print. Text from tasks and policies is shown as text, never as markup."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, track
from rich.table import Table
from rich.text import Text

T = TypeVar("T")
R = TypeVar("R")

console = Console(markup=False, highlight=False, emoji=False)


def plain(value: object, style: str = "") -> Text:
    """A value as text, without the control characters that would steer a terminal."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in str(value)), style)


def figures(values: Iterable[object], digits: int = 1) -> list[object]:
    """Values as a table's cells, with a dash for one that is missing."""
    return [
        "-" if each is None else f"{each:.{digits}f}" if isinstance(each, float) else each for each in values
    ]


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a table."""
    table = Table(box=None, header_style="bold", pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    console.print(table)


def print_grade(grade: Mapping[str, Any]) -> None:
    """Prints the verdicts, the ratings and the score."""
    marks = {True: plain("pass", "green"), False: plain("FAIL", "bold red")}
    rows = [
        (marks[each["passed"]], each["id"], each["weight"], each["evidence"]) for each in grade["criteria"]
    ]
    print_table(("", "criterion", "weight", "evidence"), rows)
    console.print("\n" + ", ".join(f"{name} {value}" for name, value in grade["dimensions"].items()))
    console.print(
        f"\nScore {grade['score']:.1f} = (rubric {grade['rubric']:.1f} + dimension {grade['dimension']:.1f}) / 2"
        f"{', Perfect' if grade['perfect'] else ''}  [judge {grade['judge']}, profile {grade['profile']}]",
        style="bold",
    )


def in_parallel(work: Callable[[T], R], items: Sequence[T], label: str, workers: int = 0) -> list[R]:
    """Does work on threads, by default one a core, with a progress bar on standard error."""
    with ThreadPoolExecutor(workers or len(os.sched_getaffinity(0))) as pool:
        try:
            bar = Console(stderr=True)
            return list(
                track(
                    pool.map(work, items),
                    label,
                    len(items),
                    console=bar,
                    transient=True,
                    disable=not bar.is_terminal,
                )
            )
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def showing_results(label: str, total: int) -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Gives what prints each result of a run that can be resumed, above a progress bar."""

    def report(result: Mapping[str, Any]) -> None:
        score = "unscored" if result["score"] is None else f"{result['score']:.1f}"
        remark = result["error"] or result.get("not_packed", "")
        console.print(plain(f"{result['task_id']:28}{score:>9}  {remark}".rstrip()), soft_wrap=True)
        progress.advance(bar)

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    try:
        with Progress(*columns, console=console, transient=True) as progress:
            bar = progress.add_task(label, total=total)
            yield report
    except KeyboardInterrupt:
        console.print("Stopped. Go on with --resume.")
        os._exit(130)  # Python would wait for renders and replies, which may take hours.


def require_new(path: Path) -> None:
    """Refuses to write over a file, or into a folder that holds something."""
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise ValueError(f"{path} exists already. Remove it, or name another.")
