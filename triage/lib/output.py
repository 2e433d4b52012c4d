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
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    cells = [[c if isinstance(c, Text) else Text(_plain(c)) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    room = max(console.width - sum(width + _GUTTER for width in widths[:-1]), _NARROWEST)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings[:-1]:
        table.add_column(heading, overflow="fold")
    overflow: Literal["ellipsis", "fold"] = "ellipsis" if cut_last else "fold"
    table.add_column(headings[-1], overflow=overflow, no_wrap=cut_last, max_width=room)
    for row in cells:
        table.add_row(*row)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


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
