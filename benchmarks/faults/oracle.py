"""Checks a service against what people did, and what Bugzilla and the mail server hold."""

from collections import Counter
from collections.abc import Iterator
from email.message import EmailMessage
from enum import StrEnum
from itertools import pairwise

from benchmarks.faults.ledger import BugLedger, Ledger, Service, View
from benchmarks.faults.marks import shows, states_shown
from tests.support.mail import text_of
from tests.support.team import BOT, Team


class Harm(StrEnum):
    LOST_ENTRY = "Analyses, decisions and questions lost"
    LOST_EDIT = "People's edits lost"
    DOUBLED_COMMENT = "Comments doubled"
    DOUBLED_NEEDINFO = "Needinfos doubled"
    LOST_MAIL = "Mails lost"
    DISAGREEMENT = "Bugs whose state disagrees with Bugzilla"
    STUCK = "Writes that never ended"
    CRASH = "Errors that no fault explains"


class Remark(StrEnum):
    SET_ASIDE = "Steps set aside, with their text on show"
    CONFLICT = "Edits overwritten, with a conflict on show"
    REPEATED_MAIL = "Mails repeated, with the same Message-ID"


Finding = tuple[Harm | Remark, str]


def judge(
    team: Team, service: Service, ledger: Ledger, mails: list[EmailMessage]
) -> Iterator[Finding]:
    for number, deeds in ledger.bugs.items():
        view, bug, comments = service.view(number), team.site.bug(number), team.our_comments(number)
        findings = [
            *_judge_entries(deeds, view, comments),
            *_judge_edits(team, deeds, view, bug),
            *_judge_state(team, view, bug),
            *_judge_notice(view, number, comments, mails),
        ]
        yield from ((kind, f"bug {number}: {detail}") for kind, detail in findings)
    yield from _judge_mail(ledger, mails)


def _judge_entries(deeds: BugLedger, view: View, comments: list[str]) -> Iterator[Finding]:
    texts = [entry.text for entry in deeds.entries if entry.text]
    taken_back = {e.text for e, then in pairwise(deeds.entries) if then.takes_back_the_last}
    for text in texts:
        if text not in taken_back and not any(text in comment for comment in comments):
            yield Remark.SET_ASIDE if _is_set_aside(text, view) else Harm.LOST_ENTRY, text
    # Each comment is known by the text typed for it, or else by all of its own.
    copies = Counter(next((t for t in texts if t in comment), comment) for comment in comments)
    for text, times in copies.items():
        yield from [(Harm.DOUBLED_COMMENT, text)] * (times - 1)
    if deeds.most_needinfos > 1:
        yield Harm.DOUBLED_NEEDINFO, f"{deeds.most_needinfos} at once"
    yield from [(Harm.STUCK, "it is still open")] * view.open_writes


def _judge_edits(team: Team, deeds: BugLedger, view: View, bug: dict) -> Iterator[Finding]:
    loss = Remark.CONFLICT if view.shows_conflict else Harm.LOST_EDIT
    yield from ((loss, note) for note in deeds.notes if note not in bug["whiteboard"])
    for name, value in deeds.fields.items():
        if bug[name] != value:
            yield loss, f"{name} is {bug[name]!r}, not {value!r}"
    word, value = deeds.last_word, bug[team.words.field]
    if word.mark is None or shows(team.words, value, word.mark):
        return
    if not any(word is entry for entry in deeds.entries):
        yield loss, f"{value!r} does not show {word.mark!r}"
    elif word.text and not _is_set_aside(word.text, view):
        yield Harm.LOST_ENTRY, f"{value!r} does not show {word.mark!r}"


def _judge_state(team: Team, view: View, bug: dict) -> Iterator[Finding]:
    words, value = team.words, bug[team.words.field]
    asked = [flag["requestee"] for flag in bug["flags"] if flag["setter"] == BOT]
    if view.state not in (states_shown(words, value) if bug["is_open"] else {"closed"}):
        yield Harm.DISAGREEMENT, f"{view.state}, but {bug['status']} with {value!r}"
    elif view.state == "approved" and not shows(words, value, words.ratings[view.priority]):
        yield Harm.DISAGREEMENT, f"approved as {view.priority}, but {value!r}"
    elif view.state in ("assigned", "asking"):
        if [view.awaited] != (asked or [bug["assigned_to"]]):
            yield Harm.DISAGREEMENT, f"with {view.awaited}, but {asked} and {bug['assigned_to']}"
    elif view.state == "waiting" and asked == [view.awaited]:
        return  # A bug that is handed back keeps its open question.
    elif asked and bug["is_open"]:
        yield Harm.DISAGREEMENT, f"{view.state}, but {asked} still asked"


def _judge_notice(
    view: View, number: int, comments: list[str], mails: list[EmailMessage]
) -> Iterator[Finding]:
    """Check that a profiler whom the service chose was notified."""
    if any("They chose it." in comment for comment in comments):
        return  # Nobody is notified of their own choice.
    if view.state == "assigned" and comments and f"({view.awaited}) is asked" in comments[0]:
        theirs = [mail for mail in mails if view.awaited in mail["To"]]
        if len(comments) == 1 and not any(f"Bug {number}:" in text_of(mail) for mail in theirs):
            yield Harm.LOST_MAIL, f"no notice for {view.awaited}"


def _judge_mail(ledger: Ledger, mails: list[EmailMessage]) -> Iterator[Finding]:
    distinct = {mail["Message-ID"]: mail for mail in mails}.values()
    yield from [(Remark.REPEATED_MAIL, "")] * (len(mails) - len(distinct))
    for email, sent in ledger.invitations.items():
        arrived = sum(email in mail["To"] and "/invit" in text_of(mail) for mail in distinct)
        yield from [(Harm.LOST_MAIL, f"an invitation for {email}")] * (sent - arrived)


def _is_set_aside(text: str, view: View) -> bool:
    return any(text in shown for shown in view.set_aside)
