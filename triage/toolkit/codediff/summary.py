"""Summarizes a comparison as text and Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import unified_diff
from itertools import islice
from typing import NamedTuple

from triage.lib.markdown import code_block, code_span
from triage.lib.text import escape_markdown, pluralize, shorten
from triage.toolkit.codediff.model import (
    CODE_SIZE,
    METRICS,
    PERF_SCORE,
    ChangedFunction,
    CodeDiff,
    CollectionTotals,
    Metrics,
    delta,
    sum_metrics,
)

TOP = 10
IN_PART = "but strings or other data could not be compared in"

_MAX_ROWS = 100
_SHORT_ROWS = 5
_SHORT_BYTES = 4_000
_DIFF_LINES = 100
# GitHub limits a job summary to 1 MiB.
_EXAMPLES_BYTES = 300_000
_NAME_LENGTH = 120


class Ranking(NamedTuple):
    regressions: list[ChangedFunction]
    improvements: list[ChangedFunction]


def rank_functions(diff: CodeDiff, metric: str, top: int = TOP) -> Ranking:
    """Rank by size of change. Added functions are regressions, removed ones improvements."""
    changes = [(delta(each.base, each.head, metric) or 0, each) for each in diff.functions]
    changes.sort(key=lambda each: -abs(each[0]))
    return Ranking(
        [function for amount, function in changes if amount > 0][:top],
        [function for amount, function in changes if amount < 0][:top],
    )


def headline(diff: CodeDiff) -> str:
    inputs = sum(each.inputs for each in diff.totals)
    configurations = len({each.configuration for each in diff.totals})
    missed = f"{pluralize(len(diff.misses), 'input')} could not be compared"
    if diff.any_diffs:
        changed = [each for each in diff.totals if each.changed_functions]
        functions = pluralize(sum(each.changed_functions for each in changed), "function")
        where = f"{len({each.configuration for each in changed}):,} of {configurations:,}"
        base = sum_metrics(each.base for each in changed)
        head = sum_metrics(each.head for each in changed)
        size = delta(base, head, CODE_SIZE)
        text = f"{functions} changed in {where} configuration{'s' * (configurations != 1)}"
        text += f" ({size:+,.0f} byte{'s' * (abs(size) != 1)})" if size else ""
        return f"{text}, and {missed}." if diff.misses else f"{text}."
    if diff.misses:
        return f"Incomplete: {missed}" + (f"; {inputs:,} had the same code." if inputs else ".")
    if not inputs:
        return "Nothing was compared."
    text = (
        f"No diffs in {pluralize(inputs, 'input')} of {pluralize(configurations, 'configuration')}"
    )
    partial = diff.partial_inputs
    return f"{text}, {IN_PART} {pluralize(partial, 'input')}." if partial else f"{text}."


def change_text(base: Metrics, head: Metrics, metric: str) -> str:
    """Format a change as in "+12 (+3.40%)", or as a dash if the metric is absent."""
    amount = delta(base, head, metric)
    if not amount:
        return "-" if amount is None else "0"
    before = base.get(metric, 0)
    text = f"{amount:+,.2f}" if metric == PERF_SCORE else f"{amount:+,.0f}"
    return f"{text} ({amount / before:+.2%})" if before >= 0.01 else text


def diff_hunks(base: list[str], head: list[str]) -> list[str]:
    """Return the hunks of a unified diff, without the file headers."""
    return list(islice(unified_diff(base, head, lineterm=""), 2, None))


def summary_markdown(diff: CodeDiff) -> str:
    parts = [f"# {headline(diff)}"]
    if diff.baseline:
        parts.append(
            f"The base is {code_span(diff.baseline)}. {escape_markdown(diff.baseline_reason)}"
        )
    if diff.totals:
        parts += ["## Totals", _totals_table(diff.totals, _MAX_ROWS), *_remarks(diff)]
    parts += _function_sections(diff)
    if diff.misses:
        parts += ["## Missed", "These inputs may differ.", _misses_table(diff, _MAX_ROWS)]
    if diff.examples:
        parts += ["## Diffs", *_example_sections(diff)]
    if diff.notes:
        parts += ["## Notes", _notes(diff)]
    if diff.reproduce:
        parts += ["## To reproduce", code_block(diff.reproduce, "sh")]
    return "\n\n".join(parts) + "\n"


def short_summary(diff: CodeDiff) -> str:
    parts = [f"**{headline(diff)}**"]
    tables = []
    if changed := [each for each in diff.totals if each.changed_functions]:
        tables.append(_totals_table(changed, _SHORT_ROWS))
        tables.append(_function_table(diff, diff.functions, _SHORT_ROWS))
    if diff.misses:
        tables.append(_misses_table(diff, _SHORT_ROWS))
    if diff.partial_inputs:
        tables.append(_notes(diff))
    for table in tables:
        if len("\n\n".join([*parts, table]).encode()) <= _SHORT_BYTES:
            parts.append(table)
    return "\n\n".join(parts)


def _notes(diff: CodeDiff) -> str:
    return "\n".join(f"- {escape_markdown(shorten(note, 500))}" for note in diff.notes)


def _remarks(diff: CodeDiff) -> Iterator[str]:
    if any(each.identical for each in diff.totals):
        yield "Identical inputs are the same byte for byte. The figures leave them out."
    if any(each.is_estimate for each in diff.totals):
        yield "An estimate is llvm-mca's, and covers only the most changed functions of each input."
    if len(diff.functions) < sum(each.changed_functions for each in diff.totals):
        yield f"Only the {len(diff.functions):,} largest changes are ranked."


def _totals_table(totals: Sequence[CollectionTotals], max_rows: int) -> str:
    headings = ["Configuration", "Collection", "Inputs", "Changed functions"]
    rows = (
        [
            _name(each.configuration),
            _name(each.collection),
            f"{each.inputs:,}" + (f" ({each.identical:,} identical)" if each.identical else ""),
            f"{each.changed_functions:,}",
            *_figures(each.base, each.head, each.is_estimate),
        ]
        for each in sorted(totals, key=lambda each: not each.changed_functions)
    )
    return _table([*headings, *METRICS], rows, len(totals), max_rows)


def _function_sections(diff: CodeDiff) -> Iterator[str]:
    shown: set[int] = set()
    has_sizes = all(delta(f.base, f.head, CODE_SIZE) is not None for f in diff.functions)
    for metric in (CODE_SIZE, PERF_SCORE) if has_sizes else METRICS:
        for kind, functions in zip(Ranking._fields, rank_functions(diff, metric), strict=True):
            if functions:
                shown.update(map(id, functions))
                yield f"## Top {kind} in {metric}"
                yield _function_table(diff, functions, TOP)
    if others := [function for function in diff.functions if id(function) not in shown]:
        yield "## Other changed functions"
        yield _function_table(diff, others, 2 * TOP)


def _function_table(diff: CodeDiff, functions: Sequence[ChangedFunction], max_rows: int) -> str:
    estimated = {(each.configuration, each.collection) for each in diff.totals if each.is_estimate}
    rows = (
        [
            _name(each.name) + ("" if each.base else " added") + ("" if each.head else " removed"),
            _name(each.configuration),
            _name(each.file),
            *_figures(each.base, each.head, (each.configuration, each.collection) in estimated),
        ]
        for each in functions
    )
    return _table(["Function", "Configuration", "File", *METRICS], rows, len(functions), max_rows)


def _figures(base: Metrics, head: Metrics, is_estimate: bool) -> Iterator[str]:
    for metric in METRICS:
        if (amount := delta(base, head, metric)) is None:
            yield "-"
            continue
        form = ",.2f" if metric == PERF_SCORE else ",.0f"
        text = f"{base.get(metric, 0):{form}}"
        if amount:
            text += f" → {head.get(metric, 0):{form}}, {change_text(base, head, metric)}"
        yield f"{text}, estimate" if is_estimate and metric == PERF_SCORE else text


def _misses_table(diff: CodeDiff, max_rows: int) -> str:
    rows = (
        [*map(_name, (m.input, m.configuration, m.collection)), m.side, _name(m.reason, 300)]
        for m in diff.misses
    )
    headings = ["Missed input", "Configuration", "Collection", "Side", "Reason"]
    return _table(headings, rows, len(diff.misses), max_rows)


def _example_sections(diff: CodeDiff) -> Iterator[str]:
    room = _EXAMPLES_BYTES
    for example in diff.examples:
        function = example.function
        lines = diff_hunks(example.base, example.head)
        is_cut = example.is_cut or len(lines) > _DIFF_LINES
        parts = [
            "<details><summary>Show the diff</summary>",
            code_block("\n".join(lines[:_DIFF_LINES]), "diff"),
            *(["This is only the start of it."] if is_cut else []),
            "</details>",
        ]
        title = f"{_name(function.name)} in {_name(function.configuration)}, {_name(function.file)}"
        text = "\n\n".join([title, *parts])
        if (room := room - len(text.encode())) < 0:
            break
        yield text
    changed = sum(each.changed_functions for each in diff.totals)
    share = f"{len(diff.examples):,} of the " if len(diff.examples) < changed else ""
    yield f"`examples.zip` has the listings of {share}{pluralize(changed, 'function')}."


def _table(headings: list[str], rows: Iterable[list[str]], count: int, max_rows: int) -> str:
    lines = [headings, ["---"] * len(headings), *islice(rows, max_rows)]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    return f"{table}\n\nAnd {count - max_rows:,} more." if count > max_rows else table


def _name(text: str, limit: int = _NAME_LENGTH) -> str:
    return code_span(shorten(text, limit))
