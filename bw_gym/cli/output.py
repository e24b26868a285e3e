"""What several commands print. Text from tasks and policies is shown as text, never as markup."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

console = Console(markup=False, highlight=False, emoji=False)


def plain(value: object, style: str = "") -> Text:
    """A value as text, without the control characters that would steer a terminal."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in str(value)), style)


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
