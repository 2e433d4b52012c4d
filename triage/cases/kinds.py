"""The states of a case, and the kinds of things that happen to it. All are stored by value."""

from enum import StrEnum


class State(StrEnum):
    WAITING = "waiting"
    ASSIGNED = "assigned"
    ASKING = "asking"
    ANALYZED = "analyzed"
    NOMINATED = "nominated"
    APPROVED = "approved"
    DECLINED = "declined"
    CLOSED = "closed"

    @property
    def label(self) -> str:
        """People would read "closed" as said of the bug, which may well be open in Bugzilla."""
        return "ended" if self is State.CLOSED else self.value


WITH_PROFILER = (State.ASSIGNED, State.ASKING)
IN_PROGRESS = (State.WAITING, *WITH_PROFILER, State.ANALYZED, State.NOMINATED)

# How the note of an assignment begins that was made while writes were off.
PREVIEW_NOTE = "Preview: it would go to"


class Source(StrEnum):
    WEB = "web"
    API = "api"
    COMMAND = "command"
    BUGZILLA = "bugzilla"
    SERVICE = "service"


class Basis(StrEnum):
    """How a profiler came to have a bug."""

    ROTATION = "rotation"
    OWNERSHIP = "ownership"
    HANDOVER = "handover"
    CHOICE = "choice"
    RETURN = "return"


class Ending(StrEnum):
    """How an assignment ended."""

    ANALYZED = "analyzed"
    DECLINED = "declined"  # The rotation will not give it to them again in this round.
    HANDED_OVER = "handed_over"
    WITHDRAWN = "withdrawn"


class QuestionEnding(StrEnum):
    ANSWERED = "answered"
    TIMED_OUT = "timed_out"
    WITHDRAWN = "withdrawn"


class Outcome(StrEnum):
    """The honest endings besides a priority."""

    DUPLICATE = "duplicate"
    CANNOT_REPRODUCE = "cannot_reproduce"
    ALREADY_FIXED = "already_fixed"
    NOT_PERFORMANCE = "not_performance"

    @property
    def label(self) -> str:
        return (
            "not a performance bug" if self is Outcome.NOT_PERFORMANCE else self.replace("_", " ")
        )


class Verdict(StrEnum):
    APPROVED = "approved"
    CONFIRMED = "confirmed"
    SENT_BACK = "sent_back"
    # Of an approved bug that came back to the agenda for want of an owner.
    KEPT = "kept"
    REPRIORITIZED = "reprioritized"


class EventKind(StrEnum):
    NOMINATED = "nominated"
    DECLINED = "declined"
    MARKED_URGENT = "marked_urgent"
    UNMARKED_URGENT = "unmarked_urgent"
    PARKED = "parked"
    UNPARKED = "unparked"
    UNDONE = "undone"
    DEFERRED = "deferred"
    TAKEN_UP = "taken_up"
    TAGGED = "tagged"
    INHERITED = "inherited"
    ASSIGNED = "assigned"
    UNASSIGNED = "unassigned"
    ASKED = "asked"
    QUESTIONED = "questioned"
    ANSWERED = "answered"
    RESUMED = "resumed"
    STUCK = "stuck"
    REMINDED = "reminded"
    ESCALATED = "escalated"
    LAPSED = "lapsed"
    EXTENDED = "extended"
    ANALYZED = "analyzed"
    RATED = "rated"
    APPROVED = "approved"
    SENT_BACK = "sent_back"
    CONFIRMED = "confirmed"
    RETURNED = "returned"
    LEFT_AGENDA = "left_agenda"
    KEPT = "kept"
    REPRIORITIZED = "reprioritized"
    CLOSED = "closed"
    REOPENED = "reopened"
    HIDDEN = "hidden"  # Of a case that was closed already.
    RELEASED = "released"
    CONFLICT = "conflict"
    REPAIRED = "repaired"
    WRITE_SENT = "write_sent"
    WRITE_DISCARDED = "write_discarded"
