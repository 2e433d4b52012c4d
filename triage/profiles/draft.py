"""The first draft of an analysis, from a profile's summary. Pure."""

from collections.abc import Iterator

from triage.profiles.amounts import Scale, percent
from triage.profiles.summary import Detail, Finding, Function, Kind, Summary
from triage.text import shortened

_FUNCTIONS_NAMED = 3
_CATEGORIES_NAMED = 3
_CALLS_NAMED = 5
_NAME_LENGTH = 160
# These stand for whatever the profiler could not see into.
_NOT_FUNCTIONS = {
    "(root)",
    "(program)",
    "(idle)",
    "(garbage collector)",
    "[root]",
    "[unknown]",
    "???",
}
# Long tasks overlap every other cost, so they lead only if none has this much of the work.
_LEADING_SHARE = 0.2


def draft_from(summary: Summary, address: str) -> str:
    """It states what the profile shows. What that means is left to the profiler."""
    detail, scale = summary.detail, Scale.of(summary)
    shares = (
        f"{shortened(name)} {percent(weight, detail.weight)}"
        for name, weight in detail.categories[:_CATEGORIES_NAMED]
    )
    split = f": {', '.join(shares)}" if len(detail.categories) > 1 else ""
    thread = (
        f"The busiest thread, {shortened(summary.thread.title)},"
        if summary.thread.name
        else "The program"
    )
    paragraphs = [
        f"Profile: {address}",
        f"{thread} {summary.worked_for} {scale(summary.thread.busy)}{split}.",
    ]
    if summary.findings:
        paragraphs.append("\n".join(f"- {finding.text}" for finding in summary.findings))
    if not _lacks_symbols(summary):
        paragraphs += _hot_spots(detail, scale)
    paragraphs.append(f"Next: {_next_step(summary)}")
    return "\n\n".join(paragraphs)


def _hot_spots(detail: Detail, scale: Scale) -> Iterator[str]:
    lines = [
        f"- {_name(each)}: {scale(each.own)} ({percent(each.own, detail.weight)})"
        for each in detail.functions[:_FUNCTIONS_NAMED]
        if each.own
    ]
    yield "\n".join(["Most self time:", *lines])
    if len(path := detail.along_heaviest_path[-_CALLS_NAMED:]) > 1:
        names = (_name(function) for function, _ in path)
        yield f"The heaviest path ends in: {' → '.join(names)}"


def _next_step(summary: Summary) -> str:
    """Advise on the largest cost, then on the recording if that is poor."""
    advice = {finding.kind: finding.advice for finding in summary.findings}
    if _lacks_symbols(summary):
        return advice[Kind.NO_SYMBOLS]
    steps = [_on_largest_cost(summary), advice.get(Kind.IDLE), advice.get(Kind.TOO_SHORT)]
    return " ".join(filter(None, steps)) or "Ask for another profile."


def _on_largest_cost(summary: Summary) -> str:
    if summary.thread.busy <= 0:
        return ""
    found = [each for each in summary.findings if not each.kind.is_about_the_profile]
    costs = [(_weight(f, summary), f.advice) for f in found if f.kind is not Kind.LONG_TASKS]
    if top := _top_function(summary):
        verb = "takes so long" if summary.worked_for == "worked for" else "costs so much"
        # The function may be a finding's whole cost, and then the finding says more.
        costs.append((top.own * 0.999, f"Find out why {_name(top)} {verb}."))
    if all(weight < _LEADING_SHARE * summary.detail.weight for weight, _ in costs):
        costs += [(_weight(f, summary), f.advice) for f in found if f.kind is Kind.LONG_TASKS]
    return max(costs, default=(0, ""))[1]


def _lacks_symbols(summary: Summary) -> bool:
    """Whether the code without a name outweighs every function that has one."""
    top = _top_function(summary)
    return any(
        each.kind is Kind.NO_SYMBOLS and (top is None or _weight(each, summary) >= top.own)
        for each in summary.findings
    )


def _weight(finding: Finding, summary: Summary) -> float:
    """Where an old summary does not say, only a function with most of the work outweighs it."""
    return summary.detail.weight / 2 if finding.weight is None else finding.weight


def _top_function(summary: Summary) -> Function | None:
    named = (
        each
        for each in summary.detail.functions
        if each.own and each.name not in _NOT_FUNCTIONS and not each.name.startswith("0x")
    )
    return next(named, None)


def _name(function: Function) -> str:
    return shortened(function.title, _NAME_LENGTH)
