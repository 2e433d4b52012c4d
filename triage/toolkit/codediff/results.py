"""Writes a comparison's output files, and parses and validates an untrusted `codediff.json`."""

import re
import zipfile
from collections.abc import Iterator, Sized
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triage.lib.errors import InputError, WorkError
from triage.lib.text import pluralize, printable, shorten, without_direction_controls
from triage.lib.unpacking import gunzip_if_needed
from triage.toolkit.codediff import limits
from triage.toolkit.codediff.examples import shorten_example
from triage.toolkit.codediff.model import METRICS, ChangedFunction, CodeDiff, Metrics, Miss
from triage.toolkit.codediff.summary import diff_hunks, summary_markdown

SUMMARY_FILE, RESULT_FILE, EXAMPLES_FILE = "summary.md", "codediff.json", "examples.zip"

_LONGEST_FILE_NAME = 60


def write_results(diff: CodeDiff, folder: Path) -> None:
    _check_count(diff.totals, "collections", limits.MAX_TOTALS)
    diff = _trim_result(diff)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / RESULT_FILE).write_bytes(msgspec.json.encode(diff))
        (folder / SUMMARY_FILE).write_text(summary_markdown(diff), encoding="utf-8")
        (folder / EXAMPLES_FILE).unlink(missing_ok=True)
        if diff.examples:
            _pack_examples(diff, folder / EXAMPLES_FILE)
    except OSError as error:
        raise WorkError(f"Cannot write to {folder}: {error.strerror}.") from None


def _pack_examples(diff: CodeDiff, path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        digits = max(len(str(len(diff.examples))), 3)
        for rank, example in enumerate(diff.examples, 1):
            function = example.function
            words = re.sub(r"[^A-Za-z0-9]+", "_", function.name)[:_LONGEST_FILE_NAME].strip("_")
            name = f"{rank:0{digits}}-{words or 'function'}"
            title = [f"; {function.name}", f"; {function.configuration}, {function.file}"]
            title += ["; Only a part of this function is here."] if example.is_cut else []
            files = {
                f"base/{name}.dasm": title + example.base,
                f"head/{name}.dasm": title + example.head,
                f"diff/{name}.diff": [
                    f"--- base/{name}.dasm",
                    f"+++ head/{name}.dasm",
                    *diff_hunks(title + example.base, title + example.head),
                ],
            }
            for file, lines in files.items():
                archive.writestr(file, "".join(f"{line}\n" for line in lines))


def _trim_result(diff: CodeDiff) -> CodeDiff:
    """Trim the result to the limits. Totals still count every function, and misses are noted."""
    notes = [shorten(note, limits.MAX_TEXT_LENGTH) for note in diff.notes]
    result = replace(
        diff,
        functions=diff.functions[: limits.MAX_FUNCTIONS],
        misses=list(map(_trim_miss, diff.misses[: limits.MAX_MISSES])),
        examples=diff.examples[: limits.MAX_EXAMPLES],
        baseline=shorten(diff.baseline, limits.MAX_NAME_LENGTH),
        baseline_reason=shorten(diff.baseline_reason, limits.MAX_TEXT_LENGTH),
        reproduce=printable(diff.reproduce)[: limits.MAX_TEXT_LENGTH],
    )
    while True:
        unlisted = len(diff.misses) - len(result.misses)
        last = [f"Missed too, but not listed: {pluralize(unlisted, 'input')}."] if unlisted else []
        result = replace(result, notes=notes[: limits.MAX_NOTES - 1] + last)
        content = msgspec.json.encode(result)
        if len(content) <= limits.MAX_RESULT_BYTES and _values(content) <= limits.MAX_RESULT_VALUES:
            return result
        lists = {name: getattr(result, name) for name in ("functions", "examples", "misses")}
        name = max(lists, key=lambda name: len(msgspec.json.encode(lists[name])))
        smaller = list(map(shorten_example, result.examples)) if name == "examples" else None
        if smaller is None or smaller == result.examples:
            smaller = lists[name][: len(lists[name]) * 3 // 4]
        result = replace(result, **{name: smaller})


def _trim_miss(miss: Miss) -> Miss:
    configuration, collection, name, reason = (
        shorten(text, limits.MAX_NAME_LENGTH)
        for text in (miss.configuration, miss.collection, miss.input, miss.reason)
    )
    return Miss(configuration, collection, name, miss.side, reason)


def read_result(content: bytes) -> CodeDiff:
    content = gunzip_if_needed(content, limits.MAX_RESULT_BYTES, "result")
    if _values(content) > limits.MAX_RESULT_VALUES:
        raise InputError(f"The result has more than {limits.MAX_RESULT_VALUES:,} values.")
    try:
        diff = msgspec.json.decode(content, type=CodeDiff)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"This is not a {RESULT_FILE}: {shorten(str(error), 200)}.") from None
    _check_counts(diff)
    _check_texts(diff)
    _check_figures(diff)
    return diff


def _values(content: bytes) -> int:
    return sum(map(content.count, (b",", b"[", b"{")))


def _check_count(items: Sized, noun: str, limit: int) -> None:
    if len(items) > limit:
        raise InputError(f"The result has {len(items):,} {noun}; the limit is {limit:,}.")


def _check_counts(diff: CodeDiff) -> None:
    _check_count(diff.totals, "collections", limits.MAX_TOTALS)
    _check_count(diff.functions, "functions", limits.MAX_FUNCTIONS)
    _check_count(diff.misses, "missed inputs", limits.MAX_MISSES)
    _check_count(diff.examples, "examples", limits.MAX_EXAMPLES)
    _check_count(diff.notes, "notes", limits.MAX_NOTES)
    for example in diff.examples:
        for side in (example.base, example.head):
            _check_count(side, "lines in an example", limits.MAX_EXAMPLE_LINES)
    counted_functions = sum(each.changed_functions for each in diff.totals)
    if max(len(diff.functions), len(diff.examples)) > counted_functions:
        raise InputError("The result lists more changed functions than its totals count.")


def _functions(diff: CodeDiff) -> list[ChangedFunction]:
    return [*diff.functions, *(example.function for example in diff.examples)]


def _names(diff: CodeDiff) -> Iterator[str]:
    yield diff.baseline
    for totals in diff.totals:
        yield from (totals.configuration, totals.collection)
    for function in _functions(diff):
        yield from (function.name, function.configuration, function.collection, function.file)
    for miss in diff.misses:
        yield from (miss.configuration, miss.collection, miss.input, miss.reason)


def _check_texts(diff: CodeDiff) -> None:
    lines = (line for example in diff.examples for line in (*example.base, *example.head))
    for noun, texts, limit in (
        ("name", _names(diff), limits.MAX_NAME_LENGTH),
        ("note", [diff.baseline_reason, *diff.notes], limits.MAX_TEXT_LENGTH),
        ("line of code", lines, limits.MAX_LINE_LENGTH),
        ("command", [diff.reproduce.replace("\n", " ")], limits.MAX_TEXT_LENGTH),
    ):
        for text in texts:
            if len(text) > limit:
                raise InputError(f"A {noun} in the result is longer than {limit:,} characters.")
            if "\n" in text or printable(text) != without_direction_controls(text):
                shown = shorten(text)
                raise InputError(f"The {noun} {shown!r} is not one line of printable text.")


def _check_figures(diff: CodeDiff) -> None:
    sides: list[Metrics] = [side for each in diff.totals for side in (each.base, each.head)]
    sides += [side for each in _functions(diff) for side in (each.base, each.head)]
    if unknown := {metric for side in sides for metric in side} - set(METRICS):
        raise InputError(f"The result has the unknown metric {shorten(min(unknown))!r}.")
    figures = [figure for side in sides for figure in side.values()]
    for each in diff.totals:
        figures += [each.inputs - each.identical, each.identical, each.changed_functions]
        figures += [each.partial, each.inputs - each.partial]
    # A sum may exceed the limit of one figure.
    if not all(0 <= figure <= limits.MAX_FIGURE**2 for figure in figures):
        raise InputError("A figure in the result is negative or too large.")
