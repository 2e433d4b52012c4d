"""Makes one report of all that a file holds, with each benchmark and metric once."""

from collections import defaultdict
from statistics import median

from msgspec.structs import replace

from triage.errors import InputError
from triage.reports.checks import check_numbers, subject_of
from triage.reports.model import Report, Result
from triage.reports.readers._building import qualified


def merged(reports: list[Report]) -> Report:
    results = _told_apart([result for report in reports for result in report.results])
    commits = {report.commit for report in reports if report.commit}
    if len(commits) > 1:
        raise InputError("The file holds reports of several commits; give each its own file.")
    events = {event.name: event for report in reports for event in report.events}
    return Report(
        perf_triage_report=1,
        format="+".join(sorted({report.format for report in reports})),
        measured_at=next((report.measured_at for report in reports if report.measured_at), None),
        commit=next(iter(commits), None),
        results=list(map(_as_one, _repeats(results))),
        failures=[failure for report in reports for failure in report.failures],
        events=list(events.values()),
        logs=[log for report in reports for log in report.logs],
        self_profiles=[profile for report in reports for profile in report.self_profiles],
        profiles=[profile for report in reports for profile in report.profiles],
        notes=[note for report in reports for note in report.notes],
    )


def _repeats(results: list[Result]) -> list[list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[result.benchmark, result.metric].append(result)
    return list(groups.values())


def _told_apart(results: list[Result]) -> list[Result]:
    """Benchmarks that share a name, as in two packages, get the labels that differ added to it."""
    differing: dict[str, set[str]] = defaultdict(set)
    for first, *others in _repeats(results):
        for other in others:
            differing[first.benchmark].update(
                key for key, _ in first.labels.items() ^ other.labels.items()
            )

    def renamed(result: Result) -> Result:
        keys = differing.get(result.benchmark, ())
        labels = {key: text for key, text in result.labels.items() if key in keys}
        return replace(result, benchmark=qualified(result.benchmark, labels))

    return list(map(renamed, results))


def _as_one(repeats: list[Result]) -> Result:
    first = repeats[0]
    if len(repeats) == 1:
        return first
    subject = subject_of(first.benchmark, first.metric)
    if other := next((result for result in repeats if result.unit != first.unit), None):
        raise InputError(f"The unit of {subject} changes from {first.unit!r} to {other.unit!r}.")
    directions = {result.better for result in repeats if result.better}
    if len(directions) > 1:
        raise InputError(f"The file says both that lower and that higher is better for {subject}.")
    values = [result.value for result in repeats]
    check_numbers(values, subject)
    samples = tuple(sample for r in repeats for sample in r.samples or [r.value])
    better = next(iter(directions), None)
    return replace(first, value=median(values), samples=samples, spread=None, better=better)
