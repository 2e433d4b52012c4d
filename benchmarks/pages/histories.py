"""Plays a few real histories through the actions and the sync, for `copies` to multiply."""

from collections import defaultdict
from collections.abc import Callable

from tests.support.team import ALICE, CORY, ERIN, RITA, TESS, Team
from triage.cases.analysis import drafts, questions
from triage.cases.analysis.actions import hand_back, take
from triage.cases.enums import Source
from triage.cases.review.intake import actions
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.workload import backlog
from triage.cases.writes import select_writes
from triage.core.db import db
from triage.people.accounts.members import require_member

COMPONENT = "Core::Layout"
_FINDINGS = "Most of the time goes into restyling the whole list after each scroll event. " * 6

_ASK, _REWORK = "ask answer", "analyze send_back"
# The steps of each, by where they end. They are long, so that a case has ten events on average.
HISTORIES = {
    "finished": [
        "take analyze approve own fix",
        f"take {_ASK} {_REWORK} log analyze approve own fix",
        f"take hand_back take {_ASK} {_REWORK} log analyze approve own fix",
        f"park unpark take {_ASK} {_REWORK} analyze approve give_up",
        f"take {_ASK} {_ASK} {_REWORK} {_REWORK} log analyze approve own fix",
        f"nominate request take hand_back take {_ASK} {_REWORK} analyze approve own fix",
        f"take {_ASK} hand_back take {_ASK} {_REWORK} analyze approve give_up",
    ],
    "restricted": ["take analyze restrict"],
    "declined": ["nominate decline"],
    "approved": [
        "take analyze approve own",
        f"take {_ASK} {_REWORK} log analyze approve own",
        f"take hand_back take {_ASK} analyze approve own",
    ],
    "waiting": ["discuss", "take hand_back", "park"],
    "nominated": ["nominate"],
    "analyzed": ["take log analyze discuss", f"take {_ASK} analyze", f"take {_REWORK} analyze"],
    "in_hand": ["take discuss", f"take {_REWORK}", "take ask"],
}


def play_histories(team: Team) -> dict[str, list[int]]:
    """Return the bugs of each kind. Alice profiles them all, a step an hour."""
    team.catch_up()
    bugs, scripts, steps = defaultdict(list), {}, _steps(team)
    for kind, histories in HISTORIES.items():
        for history in histories:
            tag = current_scheme().stage_label("nominated") if "nominate" in history else None
            bug_id = team.file(tag, COMPONENT)
            bugs[kind].append(bug_id)
            scripts[bug_id] = history.removeprefix("nominate").split()
    for _ in range(max(map(len, scripts.values())) + 1):
        _sync(team)
        team.wait(hours=1)
        for bug_id, script in scripts.items():
            if script:
                steps[script.pop(0)](bug_id)
    _sync(team)
    return bugs


def _sync(team: Team) -> None:
    team.catch_up()
    if writes := db.session.scalars(select_writes()).all():
        raise RuntimeError(f"A write failed: {writes[0].reason}")


def _steps(team: Team) -> dict[str, Callable[[int], object]]:
    alice, tess, cory = map(require_member, (ALICE, TESS, CORY))
    choices, web = current_scheme().choices, Source.WEB

    def measure(name: str) -> Callable[[int], object]:
        chosen = backlog.Measure(name)
        return lambda bug: backlog.apply_backlog_action(
            [bug], cory, web, measure=chosen, reason="Later."
        )

    return {
        "request": lambda bug: actions.request_analysis(bug, tess, web),
        "decline": lambda bug: actions.decline(bug, tess, web),
        "park": measure("park"),
        "unpark": measure("unpark"),
        "take": lambda bug: take(bug, alice, web),
        "hand_back": lambda bug: hand_back(bug, alice, web, reason="It needs a phone."),
        "ask": lambda bug: questions.ask(bug, alice, web, question="Can you attach a profile?"),
        "answer": lambda bug: team.edit(bug, RITA, "Here it is: https://share.firefox.dev/1"),
        "discuss": lambda bug: team.edit(bug, ERIN, "I see it too, on a slower machine."),
        "log": lambda bug: drafts.log_time(bug, alice, "90m"),
        "analyze": lambda bug: team.analyze(
            bug, component=COMPONENT, next_steps=_FINDINGS, priority=choices[bug % len(choices)]
        ),
        "send_back": team.send_back,
        "approve": team.approve,
        "own": lambda bug: team.edit(bug, assigned_to=ERIN),
        "fix": lambda bug: team.edit(bug, status="RESOLVED", resolution="FIXED"),
        "give_up": lambda bug: team.edit(bug, status="RESOLVED", resolution="WONTFIX"),
        "restrict": lambda bug: team.edit(bug, groups={"add": ["core-security"]}),
    }
