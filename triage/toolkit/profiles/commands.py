"""`profile`, which needs no installation."""

import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import fstat
from typing import IO, Any

import click
from msgspec import to_builtins

from triage.lib.commands import config_option, encoding_option, json_option
from triage.lib.errors import InputError
from triage.lib.output import print_json, print_table, say, warn
from triage.lib.text import one_line, pluralize, shorten
from triage.toolkit.profiles import limits
from triage.toolkit.profiles.child_runner import summarise_in_child
from triage.toolkit.profiles.difference import ProfileDifference, WeightChange, compare_profiles
from triage.toolkit.profiles.draft import draft_analysis
from triage.toolkit.profiles.formatting import WeightScale, format_milliseconds, format_share
from triage.toolkit.profiles.summary import ProfileFunction, Summary, ThreadDetail, ThreadSummary

_CHUNK_BYTES = 1 << 20
_OTHER_THREADS = 5
_PATH_LENGTH = 12
_NAME_LENGTH = 100


@click.command()
@click.argument("file", type=click.File("rb"))
@click.option("--base", type=click.File("rb"), help="Show what has changed since this profile.")
@click.option("--top", default=10, type=click.IntRange(1, 100), help="Functions to list. [10]")
@click.option("--event", default="", help="Count this event or sample type, not the default one.")
@click.option("--draft", is_flag=True, help="Print a draft of an analysis instead.")
@click.option(
    "--seconds",
    default=limits.READ_SECONDS,
    type=click.IntRange(1, 86_400),
    help=f"The time that reading may take. [{limits.READ_SECONDS}]",
)
@click.option(
    "--megabytes",
    default=limits.READ_MEGABYTES,
    type=click.IntRange(200, 10**6),
    help=f"The memory that it may take. [{limits.READ_MEGABYTES}]",
)
@encoding_option
@json_option
@config_option
def profile(
    file: IO[bytes], base: IO[bytes] | None, top: int, draft: bool, as_json: bool, **reading: Any
) -> None:
    """Summarise a profile. Its content tells the format."""
    if draft and (base or as_json):
        raise click.UsageError("--draft goes with neither --base nor --json.")
    summary = _summarise(file, reading, is_named=base is not None)
    before = _summarise(base, reading, is_named=True) if base else None
    changes = compare_profiles(before, summary) if before else None
    if draft and summary.notes:  # It shows no notes of its own.
        warn(f"{file.name}: {' '.join(summary.notes)}")
    if as_json:
        print_json(_record(summary) | ({"difference": _changes(changes)} if changes else {}))
    elif draft:
        say(draft_analysis(summary, file.name))
    elif changes:
        _show_difference(changes, top)
    else:
        _show(summary, top)


def _summarise(file: IO[bytes], reading: dict[str, Any], *, is_named: bool) -> Summary:
    try:
        with _on_disk(file) as stored:
            return summarise_in_child(stored, **reading)
    except InputError as error:
        raise InputError(f"{file.name}: {error}" if is_named else str(error)) from error


@contextmanager
def _on_disk(file: IO[bytes]) -> Iterator[IO[bytes]]:
    """Of a pipe, no more is copied than it takes to be over the limit."""
    if file.seekable() and file.name != "<stdin>" and stat.S_ISREG(fstat(file.fileno()).st_mode):
        yield file
        return
    with tempfile.TemporaryFile() as copy:
        while copy.tell() <= limits.MAX_FILE_BYTES and (chunk := file.read(_CHUNK_BYTES)):
            copy.write(chunk)
        yield copy


def _record(summary: Summary) -> dict[str, Any]:
    return {**to_builtins(summary), "threads": list(map(_thread_record, summary.threads))}


def _thread_record(thread: ThreadSummary) -> dict[str, Any]:
    top = [{"function": name, "samples": _plain(weight)} for name, weight in thread.top_self]
    weights = {"weight": _plain(thread.weight), "busy": _plain(thread.busy)}
    return {**to_builtins(thread), **weights, "top_self": top}


def _plain(weight: float) -> float:
    return int(weight) if weight.is_integer() else weight


def _changes(changes: ProfileDifference) -> dict[str, Any]:
    return {
        "unit": changes.scale.unit,
        "work": _change(changes.work),
        "functions": list(map(_change, changes.functions)),
        "categories": list(map(_change, changes.categories)),
        "notes": changes.notes,
    }


def _change(change: WeightChange) -> dict[str, Any]:
    record = {"name": change.name, "before": change.before, "after": change.after}
    if function := change.function:
        record |= {key: getattr(function, key) for key in ("place", "file", "line", "library")}
    return record


def _placed(name: str, place: str) -> str:
    """A long name gives way, since the end of a line may be cut."""
    return f"{shorten(name, _NAME_LENGTH)} ({place})" if place else name


def _show(summary: Summary, top: int) -> None:
    thread, detail, scale = summary.thread, summary.detail, WeightScale.of(summary)
    say(f"{summary.title}, {pluralize(len(summary.threads), 'thread')}.")
    amounts = f"{scale(thread.busy)} of {scale(thread.weight)}"
    say(f"{one_line(thread.title)} {summary.worked_for} {amounts}.")
    for note in summary.notes:
        say(note)
    if summary.findings:
        say("")
    for finding in summary.findings:
        say(f"* {finding.text}\n  {finding.advice}")

    def table(heading: str, subject: str, rows: list[tuple[str, float]]) -> None:
        say("")
        cells = ((scale(w), format_share(w, detail.weight), name) for name, w in rows if w > 0)
        print_table((heading, "Share", subject), cells, cut_last=True)

    def named(rows: list[tuple[ProfileFunction, float]]) -> list[tuple[str, float]]:
        return [(_placed(function.name, function.place), weight) for function, weight in rows]

    table("Work", "Category", detail.categories)
    table("Self", "Function", named(detail.by_own[:top]))
    table("Total", "Function", named(detail.by_total[:top]))
    table("Total", "The heaviest path's end", named(detail.along_heaviest_path[-_PATH_LENGTH:]))
    _show_tasks(detail)
    _show_other_threads(summary)


def _show_tasks(detail: ThreadDetail) -> None:
    if detail.long_tasks:
        say("")
        rows = (
            (format_milliseconds(t.duration), format_milliseconds(t.start), t.function)
            for t in detail.long_tasks
        )
        print_table(("Long task", "At", "Mostly in"), rows, cut_last=True)


def _show_other_threads(summary: Summary) -> None:
    others = [t for index, t in summary.busiest_threads if t.busy > 0 and index != summary.busiest]
    if busiest := others[:_OTHER_THREADS]:
        say("")
        rows = ((WeightScale.of(summary)(thread.busy), thread.title) for thread in busiest)
        print_table(("Work", "Other thread"), rows, cut_last=True)


def _show_difference(changes: ProfileDifference, top: int) -> None:
    def table(subject: str, rows: list[WeightChange]) -> None:
        if rows:
            say("")
            scale = changes.scale
            cells = (
                (changes.signed(r), scale(r.before), scale(r.after), _placed(r.name, r.place))
                for r in rows
            )
            print_table(("Change", "Before", "After", subject), cells, cut_last=True)

    say(changes.verdict)
    for note in changes.notes:
        say(note)
    table("Category", changes.categories)
    table("Function, by self time", changes.functions[:top])
