"""Terminal output: tables, progress bars and JSON. Text is never read as markup or escapes.

rich is imported where it is used, because it is slow to load and most output is plain.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

import click

from triage.lib.text import json_without_direction_controls, one_line, printable

if TYPE_CHECKING:
    from rich.progress import Progress

# In a pipe, a row stays on one line for grep.
_PIPE_WIDTH = 1000
_GUTTER = 3
_NARROWEST = 24


def say(text: str) -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(f"{click.style('Warning:', fg='yellow')} {printable(text)}", err=True)


def print_json(value: object) -> None:
    click.echo(json_without_direction_controls(json.dumps(value, indent=2, default=str)))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, cut_last: bool = False
) -> None:
    """Print a table. In a narrow terminal the last column wraps, or with `cut_last` is cut."""
    from rich import box
    from rich.cells import cell_len, set_cell_size
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    cells = [[c if isinstance(c, Text) else _plain(c) for c in row] for row in rows]
    columns = [list(map(str, column)) for column in zip(headings, *cells, strict=True)]
    widths = [max(map(cell_len, column)) for column in columns]
    table, lines = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False), []
    is_plain = not any(isinstance(cell, Text) for row in cells for cell in row)
    if is_plain and sum(widths) + _GUTTER * (len(widths) - 1) <= console.width:
        # rich takes a second for 2,000 rows, so it draws only the head where nothing has to wrap.
        for heading, width in zip(headings, widths, strict=True):
            table.add_column(heading, min_width=width)
        gutter = " " * _GUTTER if console.encoding.startswith("utf") else " | "
        lines = [
            gutter.join(map(set_cell_size, row, widths)) for row in zip(*columns, strict=True)
        ][1:]
    else:
        used = sum(max(map(len, column)) + _GUTTER for column in columns[:-1])
        room = max(console.width - used, _NARROWEST)
        for heading in headings[:-1]:
            table.add_column(heading, overflow="fold")
        overflow: Literal["ellipsis", "fold"] = "ellipsis" if cut_last else "fold"
        table.add_column(headings[-1], overflow=overflow, no_wrap=cut_last, max_width=room)
        for row in cells:
            table.add_row(*(Text(cell) if isinstance(cell, str) else cell for cell in row))
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in [*captured.get().splitlines(), *lines]))


def progress_bars() -> Progress:
    """Return progress bars that show on standard error, and only in a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )


def _plain(value: object) -> str:
    return "" if value is None else one_line(str(value))
