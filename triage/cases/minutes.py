"""A meeting's minutes, in Markdown."""

from collections import defaultdict

from triage import clock
from triage.cases.kinds import Verdict
from triage.cases.meetings import Meeting, Point, points_of
from triage.cases.models import Decision, Question
from triage.cases.overdue import unanswered_questions
from triage.config import current_settings
from triage.outbox.models import MessageState
from triage.text import as_markdown, counted, one_line, shortened
from triage.tracker.mirror import MirroredBug

_RETURNED = "Urgent bugs without an owner"
_UNANSWERED = "Questions without an answer"
_SECTIONS = (
    _RETURNED,
    "Approved",
    "Confirmed",
    "Sent back",
    "Deferred",
    "Not decided",
    _UNANSWERED,
)
_BY_VERDICT = {
    Verdict.APPROVED: "Approved",
    Verdict.CONFIRMED: "Confirmed",
    Verdict.SENT_BACK: "Sent back",
    Verdict.KEPT: "Kept",
    Verdict.REPRIORITIZED: "Priority changed",
}


def minutes_of(meeting: Meeting) -> str:
    day = clock.day_of(meeting.started_at)
    sections = defaultdict(list)
    points = points_of(meeting)
    for point in points:
        if point.case.bug is None:
            continue  # Even its section would tell what we made of it.
        outcome = _outcome(point)
        details = _details(point.decision) if point.decision else []
        if point.is_returned or (point.decision and point.decision.was_returned):
            sections[_RETURNED].append(_line(point.case.bug, [outcome, *details]))
        else:
            sections[outcome].append(_line(point.case.bug, details))
    sections[_UNANSWERED] = [
        _line(case.bug, [_asked(question)])
        for case, question in unanswered_questions(meeting.started_at, meeting.ended_at)
        if case.bug
    ]
    parts = [f"# Performance triage, {day}", f"Chair: {_text(meeting.chair.name)}"]
    parts += [
        f"## {title}\n\n" + "\n".join(sections[title]) for title in _SECTIONS if sections[title]
    ]
    if hidden := sum(point.case.bug is None for point in points):
        parts.append(f"Left out: {counted(hidden, 'restricted bug')}.")
    return "\n\n".join(parts) + "\n"


def _outcome(point: Point) -> str:
    if point.decision:
        return _BY_VERDICT[point.decision.verdict]
    return "Deferred" if point.is_deferred else "Not decided"


def _line(bug: MirroredBug, details: list[str]) -> str:
    link = f"- [Bug {bug.id}]({current_settings().bugzilla.bug_link(bug.id)})"
    return "\n  - ".join([f"{link}: {_text(bug.summary)}", *details])


def _details(decision: Decision) -> list[str]:
    analysis, details = decision.analysis, []
    if decision.priority:
        suggested = analysis.priority if analysis else None
        differs = f" (suggested: {suggested})" if suggested not in (None, decision.priority) else ""
        details.append(f"**{decision.priority}**{differs}")
    elif analysis and decision.verdict is Verdict.CONFIRMED:
        details.append(f"**{analysis.conclusion.capitalize()}**")
    if analysis:
        details.append(_text(f"Analyzed by {analysis.author_name}, in {analysis.location}"))
    if decision.reason:
        details.append(_text(f"{decision.member.name}: {decision.reason}"))
    if decision.message and decision.message.state is not MessageState.SENT:
        details.append(f"Not in Bugzilla: the write is {decision.message.state.replace('_', ' ')}.")
    return details


def _asked(question: Question) -> str:
    what = "Asked of" if question.message.state is MessageState.SENT else "Could not reach"
    day = clock.day_of(question.asked_at)
    return _text(f"{what} {question.asked_login} on {day}: {shortened(question.text, 200)}")


def _text(text: str) -> str:
    return as_markdown(one_line(text))
