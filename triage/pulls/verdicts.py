"""Compares a run's reports with the baseline, and stores its verdict."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import sqlalchemy as sa

from triage.benchmarks.history.validation import key_of
from triage.benchmarks.models import Commit, Project, StoredReport, System
from triage.benchmarks.uploads import contents
from triage.benchmarks.uploads.comparisons import compare_by_id
from triage.benchmarks.uploads.packing import pack
from triage.benchmarks.uploads.queries import MAX_REPORTS_A_SIDE
from triage.core import clock
from triage.core.db import db, transaction
from triage.core.heavy_work import at_low_priority, run_in_child
from triage.lib.errors import InputError
from triage.lib.text import join_words, pluralize
from triage.pulls import runs
from triage.pulls.bot.comment_text import result_sections
from triage.pulls.gate import Blocker, BlockerKind, blockers_of_run, short_sha
from triage.pulls.models import Run, RunState, SystemVerdict
from triage.toolkit.reports.comparison import Comparison, Effect, tally_of
from triage.trackers.forges.settings import RepositorySettings


def can_end(run: Run, settings: RepositorySettings) -> bool:
    return _is_overdue(run, settings) or not _silent_systems(run, settings)


def end(run: Run, settings: RepositorySettings) -> None:
    """Finish the run with a verdict, or fail it with the reason why there is none."""
    try:
        if silent := _silent_systems(run, settings):
            limit = pluralize(settings.run_minutes, "minute")
            raise InputError(f"No report came from {join_words(silent, 'or')} within {limit}.")
        judged = dict(_judge_system(run, settings, system) for system in settings.systems)
    except InputError as error:
        with transaction():
            runs.fail(run, str(error))
        return
    tally, sections = tally_of(list(judged.values())), result_sections(run, judged)
    with transaction():
        if run.state is RunState.RUNNING:
            run.store_findings(_blockers(run, judged), tally, sections)
            run.verdicts = list(judged)
            runs.finish(run)


def _is_overdue(run: Run, settings: RepositorySettings) -> bool:
    return clock.now() - run.started_at > timedelta(minutes=settings.run_minutes)


def _silent_systems(run: Run, settings: RepositorySettings) -> list[str]:
    return [
        name for name in settings.systems if not _head_reports(run, settings, name, run.started_at)
    ]


def _select_reports(settings: RepositorySettings, system: str) -> sa.Select[StoredReport]:
    project = sa.select(Project.id).filter_by(key=key_of(settings.project)).scalar_subquery()
    return (
        sa.select(StoredReport)
        .join(StoredReport.commit)
        .join(StoredReport.system)
        .where(Commit.project_id == project, System.key == key_of(system))
        .order_by(StoredReport.id.desc())
    )


def _head_reports(
    run: Run, settings: RepositorySettings, system: str, since: datetime
) -> Sequence[StoredReport]:
    query = _select_reports(settings, system).where(
        Commit.name == run.commit, StoredReport.uploaded_at >= since
    )
    return db.session.scalars(query.limit(MAX_REPORTS_A_SIDE)).all()


def _reports_since(run: Run) -> datetime:
    """Return the time from which reports count. A rerun adds to an unsure run's reports."""
    start = run.started_at
    for earlier in reversed(run.pull.runs[: run.pull.runs.index(run)]):
        if earlier.state is not RunState.FINISHED or not earlier.is_for_commit(
            run.commit, run.base_branch
        ):
            break
        tally = earlier.tally
        if tally.severe or tally.failed or not (tally.unsure or tally.blocking_unsure):
            break
        start = earlier.started_at
    return start


def _base_reports(run: Run, settings: RepositorySettings, system: str) -> Sequence[StoredReport]:
    """Return the reports of the merge base, or of its nearest ancestor measured on `system`."""
    reports = _select_reports(settings, system)
    names = reports.with_only_columns(Commit.name).where(Commit.name.in_(run.lineage))
    measured = set(db.session.scalars(names))
    if nearest := next((name for name in run.lineage if name in measured), None):
        found = db.session.scalars(reports.where(Commit.name == nearest).limit(MAX_REPORTS_A_SIDE))
        return found.all()
    raise InputError(
        f"{system} has no report of the merge base {short_sha(run.lineage[0])}, nor of the "
        f"{pluralize(len(run.lineage) - 1, 'commit')} before it. Rebase onto a measured commit."
    )


def _judge_system(
    run: Run, settings: RepositorySettings, system: str
) -> tuple[SystemVerdict, Comparison]:
    base = _base_reports(run, settings, system)
    head = _head_reports(run, settings, system, _reports_since(run))
    verdict = SystemVerdict(
        system=head[0].system.name,
        baseline=base[0].commit.name,
        distance=run.lineage.index(base[0].commit.name),
        base_report_id=base[0].id,
        head_report_id=head[0].id,
    )
    sides, share = (
        ([each.id for each in base], [each.id for each in head]),
        1 / len(settings.systems),
    )
    if contents.is_large([*base, *head], contents.RESULTS):
        verdict.packed_comparison = run_in_child(_packed_comparison, *sides, share)
    else:
        verdict.packed_comparison = _packed_comparison(*sides, share)
    comparison = verdict.comparison()
    verdict.awaits_deltas = comparison.count(Effect.REGRESSION) > 0
    return verdict, comparison


def _packed_comparison(base: list[int], head: list[int], share: float) -> bytes:
    return at_low_priority(lambda: pack(compare_by_id(base, head, share)))


def _blockers(run: Run, judged: dict[SystemVerdict, Comparison]) -> list[Blocker]:
    earlier = run.pull.measured
    return blockers_of_run(
        (found for verdict in judged for found in _blockers_in(verdict.system, judged[verdict])),
        {
            # Use both names: another benchmark of the same name may have caused a renaming.
            (verdict.system, side.benchmark, side.metric)
            for verdict, comparison in judged.items()
            for found in comparison.differences
            if not found.is_unsure
            for side in (found.base, found.head)
        },
        # Skip inherited justifications, or a regression could grow a little with each run.
        justified=(
            blocker
            for each in run.pull.runs
            if each.justified_by
            for blocker in each.blockers
            if not blocker.is_covered
        ),
        blocking=earlier.blocking if earlier else (),
    )


def _blockers_in(system: str, comparison: Comparison) -> Iterator[Blocker]:
    for found in comparison.differences:
        if found.is_severe or found.blocks_while_unsure:
            names = system, found.head.benchmark, found.head.metric
            kind = BlockerKind.REGRESSION if found.is_severe else BlockerKind.UNSURE
            noise = min(found.threshold, 1.0)
            yield Blocker(*names, found.base.value, found.head.value, noise, kind=kind)
    for problem in comparison.problems:
        if problem.is_blocking:
            yield Blocker(system, problem.benchmark, problem.metric, kind=BlockerKind(problem.kind))
