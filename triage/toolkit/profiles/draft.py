"""Writes the first draft of an analysis from a profile's summary."""

from collections.abc import Iterator

from triage.lib.text import shorten
from triage.toolkit.profiles.formatting import WeightScale, format_share
from triage.toolkit.profiles.summary import (
    FindingKind,
    ProfileFinding,
    ProfileFunction,
    Summary,
    ThreadDetail,
)

_MAX_FUNCTIONS = 3
_MAX_CATEGORIES = 3
_MAX_CALLS = 5
_NAME_LENGTH = 160
# Placeholders for code that the profiling tool could not see into.
_UNNAMED = {"(root)", "(program)", "(idle)", "(garbage collector)", "[root]", "[unknown]", "???"}
# Long tasks overlap every other cost, so they come first only if no cost reaches this share.
_LEADING_SHARE = 0.2


def draft_analysis(summary: Summary, url: str) -> str:
    """Return text that states what the profile shows. Interpreting it is left to the profiler."""
    detail, scale = summary.detail, WeightScale.of(summary)
    shares = (
        f"{shorten(name)} {format_share(weight, detail.weight)}"
        for name, weight in detail.categories[:_MAX_CATEGORIES]
    )
    split = f": {', '.join(shares)}" if len(detail.categories) > 1 else ""
    thread = (
        f"The busiest thread, {shorten(summary.thread.title)},"
        if summary.thread.name
        else "The program"
    )
    paragraphs = [
        f"Profile: {url}",
        f"{thread} {summary.weight_verb} {scale(summary.thread.busy)}{split}.",
    ]
    if summary.findings:
        paragraphs.append("\n".join(f"- {finding.text}" for finding in summary.findings))
    if not _lacks_symbols(summary):
        paragraphs += _hot_spots(detail, scale)
    paragraphs.append(f"Next: {_next_step(summary)}")
    return "\n\n".join(paragraphs)


def _hot_spots(detail: ThreadDetail, scale: WeightScale) -> Iterator[str]:
    lines = [
        f"- {_name(each)}: {scale(each.own)} ({format_share(each.own, detail.weight)})"
        for each in detail.functions[:_MAX_FUNCTIONS]
        if each.own
    ]
    yield "\n".join(["Most self time:", *lines])
    if len(path := detail.along_heaviest_path[-_MAX_CALLS:]) > 1:
        names = (_name(function) for function, _ in path)
        yield f"The heaviest path ends in: {' → '.join(names)}"


def _next_step(summary: Summary) -> str:
    """Return advice on the largest cost, and on the recording if its quality is poor."""
    advice = {finding.kind: finding.advice for finding in summary.findings}
    if _lacks_symbols(summary):
        return advice[FindingKind.NO_SYMBOLS]
    steps = [
        _largest_cost_advice(summary),
        advice.get(FindingKind.IDLE),
        advice.get(FindingKind.TOO_SHORT),
    ]
    return " ".join(filter(None, steps)) or "Ask for another profile."


def _largest_cost_advice(summary: Summary) -> str:
    if summary.thread.busy <= 0:
        return ""
    found = [each for each in summary.findings if not each.kind.is_about_quality]
    costs = [(_weight(f, summary), f.advice) for f in found if f.kind is not FindingKind.LONG_TASKS]
    if top := _top_function(summary):
        verb = "takes so long" if summary.weight_verb == "worked for" else "costs so much"
        # On a tie, prefer the finding: it says more than the function's name.
        costs.append((top.own * 0.999, f"Find out why {_name(top)} {verb}."))
    if all(weight < _LEADING_SHARE * summary.detail.weight for weight, _ in costs):
        costs += [
            (_weight(f, summary), f.advice) for f in found if f.kind is FindingKind.LONG_TASKS
        ]
    return max(costs, default=(0, ""))[1]


def _lacks_symbols(summary: Summary) -> bool:
    """Return whether unnamed code outweighs every named function."""
    top = _top_function(summary)
    return any(
        each.kind is FindingKind.NO_SYMBOLS and (top is None or _weight(each, summary) >= top.own)
        for each in summary.findings
    )


def _weight(finding: ProfileFinding, summary: Summary) -> float:
    """Return the finding's weight. Old summaries store none, so assume half of the work."""
    return summary.detail.weight / 2 if finding.weight is None else finding.weight


def _top_function(summary: Summary) -> ProfileFunction | None:
    named = (
        each
        for each in summary.detail.functions
        if each.own and each.name not in _UNNAMED and not each.name.startswith("0x")
    )
    return next(named, None)


def _name(function: ProfileFunction) -> str:
    return shorten(function.title, _NAME_LENGTH)
