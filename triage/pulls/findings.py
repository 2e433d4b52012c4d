"""Groups a run's results by benchmark, and posts one benchmark's findings as a comment."""

from collections import defaultdict
from dataclasses import dataclass

from triage.core.db import transaction
from triage.lib.errors import InputError
from triage.lib.markdown import code_block, code_span
from triage.lib.text import shorten, validate_text
from triage.people.accounts.models import Member
from triage.pulls.bot import writes
from triage.pulls.models import SystemVerdict
from triage.pulls.profile_differences import deltas_of
from triage.toolkit.reports.amounts import format_amount, format_change
from triage.toolkit.reports.comparison import Comparison, Effect, MetricDifference

MAX_NOTE = 10_000

_MAX_ROWS = 10


@dataclass(frozen=True)
class ComparedCase:
    """A benchmark with all its metrics, in the order of the comparison."""

    benchmark: str
    differences: list[MetricDifference]

    @property
    def regressions(self) -> list[MetricDifference]:
        return [each for each in self.differences if each.effect is Effect.REGRESSION]

    @property
    def leading(self) -> MetricDifference:
        return max(self.regressions or self.differences[:1], key=lambda each: abs(each.size))

    @property
    def is_unsure(self) -> bool:
        return any(each.is_unsure for each in self.differences)

    @property
    def is_severe(self) -> bool:
        return any(each.is_severe for each in self.differences)


def cases_in(comparison: Comparison) -> list[ComparedCase]:
    """Return the benchmarks: regressed first, then unsure, each group largest change first."""
    by_benchmark = defaultdict(list)
    for each in comparison.differences:
        by_benchmark[each.head.benchmark].append(each)
    cases = [ComparedCase(benchmark, found) for benchmark, found in by_benchmark.items()]
    return sorted(
        cases, key=lambda case: (not case.regressions, not case.is_unsure, -abs(case.leading.size))
    )


def findings_markdown(verdict: SystemVerdict, case: ComparedCase) -> str:
    parts = [
        f"{code_span(case.benchmark)} on {code_span(verdict.system)}, at {verdict.run.commit}:",
        _table("Metric", [_metric_row(each) for each in case.differences]),
    ]
    for deltas in deltas_of(verdict, case.benchmark):
        cells = [(shorten(r.name, 200), r.before, r.after, r.change) for r in deltas.rows]
        if cells:
            parts.append(_table(deltas.title, [tuple(map(code_span, row)) for row in cells]))
    return "\n\n".join(parts)


def post_findings(verdict: SystemVerdict, case: ComparedCase, member: Member, note: str) -> None:
    """Post the findings. The same findings with the same note are posted only once."""
    note = validate_text(note, field="note", label="note", limit=MAX_NOTE, required=False)
    with transaction():
        pull = verdict.run.pull
        if pull.settings is None:
            raise InputError("Its repository is no longer checked, so nothing can be posted.")
        opening = f"Findings by {code_span(member.name)}."
        parts = [opening, *([code_block(note)] if note else []), findings_markdown(verdict, case)]
        writes.reply(pull, "\n".join(parts), "\n\n".join(parts))


def _metric_row(found: MetricDifference) -> tuple[str, ...]:
    amounts = (format_amount(side.value, side.unit) for side in (found.base, found.head))
    return code_span(found.head.metric), *map(code_span, amounts), format_change(found.size)


def _table(subject: str, rows: list[tuple[str, ...]]) -> str:
    lines = [(subject, "Before", "After", "Change"), ("---", *["---:"] * 3), *rows[:_MAX_ROWS]]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
