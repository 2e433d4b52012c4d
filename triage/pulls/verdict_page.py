"""Prepares a verdict's comparison for its pages. For a large one, that is kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from triage.benchmarks.uploads.comparisons import ComparisonSummary, summary_of
from triage.core.db import db
from triage.core.heavy_work import PackedList, kept_result
from triage.lib.errors import InputError
from triage.pulls.findings import ComparedCase, cases_in
from triage.pulls.models import SystemVerdict
from triage.toolkit.reports.comparison.regression_clusters import (
    describe_clusters,
    describe_label_counts,
)
from triage.toolkit.reports.comparison.verdict_text import MetricSummary, metric_summaries

RESULTS_OWNER = "pulls"

_MAX_METRICS = 50
# About a thousand results.
_MAX_SMALL_PACKED_BYTES = 50_000


@dataclass(frozen=True)
class ShownVerdict:
    summary: ComparisonSummary
    is_unsure: bool
    clusters: list[str]
    metrics: list[MetricSummary]
    cases: Sequence[ComparedCase]
    # The benchmark of each case.
    names: Sequence[str]

    def case(self, benchmark: str | None) -> ComparedCase | None:
        return next((self.cases[n] for n, name in enumerate(self.names) if name == benchmark), None)


def shown_verdict(verdict: SystemVerdict) -> ShownVerdict:
    size = sa.select(sa.func.length(SystemVerdict.packed_comparison)).filter_by(id=verdict.id)
    is_large = (db.session.scalar(size) or 0) > _MAX_SMALL_PACKED_BYTES
    # A verdict never changes, but its ID may be used again once it is erased.
    version = [verdict.run.commit, verdict.run.started_at, verdict.system]
    return kept_result(
        partial(_show, verdict.id), RESULTS_OWNER, version.copy if is_large else None
    )


def _show(verdict_id: int) -> ShownVerdict:
    if (verdict := db.session.get(SystemVerdict, verdict_id)) is None:
        raise InputError("The run has just been erased.")
    comparison = verdict.comparison()
    cases = cases_in(comparison)
    return ShownVerdict(
        summary_of(comparison),
        bool(comparison.unsure),
        describe_clusters(comparison) + describe_label_counts(comparison),
        metric_summaries(comparison)[:_MAX_METRICS],
        PackedList(cases, ComparedCase),
        PackedList([each.benchmark for each in cases], str),
    )
