"""Reads a file of labels: a table with the columns episode, item and value."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from bw_reward import DIMENSIONS, files

COLUMNS = ("episode", "item", "value")

_VERDICTS = {"pass": 1, "true": 1, "yes": 1, "1": 1, "fail": 0, "false": 0, "no": 0, "0": 0}


def read_labels(path: Path, criteria: Mapping[str, list[str]]) -> dict[str, dict[str, float]]:
    """Returns each episode's values by item: a criterion's id, a dimension, or "score".

    Args:
        path: A CSV, TSV or JSON Lines file. A row with an empty value is not labelled yet.
        criteria: The ids of each episode's criteria.

    Raises:
        ValueError: If a row cannot be understood. The message names its line.
    """
    text = files.read_text(path)
    if text is None:
        raise ValueError(f"{path} is not Unicode text of at most 64 MiB. Save it as 'CSV UTF-8'.")
    episodes = {name.lower(): name for name in criteria}
    found: dict[str, dict[str, float]] = {}
    for line, row in _json_rows(text, path) if text.lstrip().startswith("{") else _table_rows(text, path):
        episode, item, value = ("" if cell is None else str(cell).strip() for cell in row)
        if not value:
            continue
        if episode.lower() not in episodes:
            raise ValueError(f"{path}, line {line}: there is no episode {episode!r}.")
        episode = episodes[episode.lower()]
        items = {name.lower(): name for name in ("score", *DIMENSIONS, *criteria[episode])}
        if item.lower() not in items:
            raise ValueError(f"{path}, line {line}: {item!r} is not one of {', '.join(items.values())}.")
        item = items[item.lower()]
        number = _number(value, item, item in criteria[episode], f"{path}, line {line}")
        if found.setdefault(episode, {}).setdefault(item, number) != number:
            raise ValueError(f"{path}, line {line}: {item} of {episode} already has another value.")
    if not found:
        raise ValueError(f"{path} holds no labels.")
    return found


def _number(value: str, item: str, is_criterion: bool, where: str) -> float:
    # Three digits after a comma could be thousands, but no value here is as large.
    number = float(value.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", value) else None
    if is_criterion:
        verdict = _VERDICTS.get(value.lower(), number)
        if verdict not in (0, 1):
            raise ValueError(f"{where}: {item} takes pass or fail, not {value!r}.")
        return float(verdict or 0)
    low, high = (0, 100) if item == "score" else (1, 10)
    if number is None or not low <= number <= high:
        raise ValueError(f"{where}: {item} takes a number from {low} to {high}, not {value!r}.")
    return number


def _json_rows(text: str, path: Path) -> Iterator[tuple[int, list[Any]]]:
    for line, content in enumerate(text.split("\n"), 1):
        if content.strip():
            try:
                row = {key.lower(): value for key, value in json.loads(content).items()}
                yield line, [row[column] for column in COLUMNS]
            except (ValueError, LookupError, AttributeError, RecursionError) as error:
                raise ValueError(
                    f"{path}, line {line}: expected an object with {', '.join(COLUMNS)}."
                ) from error


def _table_rows(text: str, path: Path) -> Iterator[tuple[int, list[Any]]]:
    """The delimiter is the one with which some line is the header."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            header = next(
                (cells for row in reader if {*COLUMNS} <= {*(cells := [c.strip().lower() for c in row])}), []
            )
            for row in reader if header else ():
                if len(row) > len(header) and any(row[len(header) :]):
                    raise ValueError(f"{path}, line {reader.line_num}: it has more cells than the header.")
                cells = [*row, *[""] * len(header)]
                if [cell.strip().lower() for cell in row] != header:
                    yield reader.line_num, [cells[header.index(column)] for column in COLUMNS]
        except csv.Error as error:
            raise ValueError(f"{path}, line {reader.line_num}: {error}.") from error
        if header:
            return
    raise ValueError(f"{path} has no header with the columns {', '.join(COLUMNS)}.")
