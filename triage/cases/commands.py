"""`queue`, and the actions on a case."""

from collections import Counter

import click

from triage.cases import queries
from triage.cases.analysis import actions as analyses
from triage.cases.enums import IN_PROGRESS, Source, State
from triage.cases.follow_up import unowned
from triage.cases.models import Case
from triage.cases.records import record_of
from triage.cases.review import actions
from triage.cases.review.actions import lowered_priority
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.workload import backlog
from triage.core.commands import installed
from triage.core.db import db
from triage.core.outbox.models import Message
from triage.core.settings import current_settings
from triage.lib.commands import acting_option, json_option
from triage.lib.output import print_json, print_table, say
from triage.lib.text import shorten
from triage.people.accounts.members import require_member
from triage.trackers.bugzilla.settings import BugzillaSettings

bug_argument = click.argument("bug", type=click.INT)


@click.command()
@click.option("--all", "with_finished", is_flag=True, help="Add the approved, declined and ended.")
@json_option
@installed
def queue(with_finished: bool, as_json: bool) -> None:
    """List the bugs that are in progress."""
    query = queries.select_cases(list(State) if with_finished else IN_PROGRESS, with_hidden=True)
    cases, writes = list(db.session.scalars(query)), queries.undelivered_writes()
    if as_json:
        print_json([record_of(case, writes).model_dump(mode="json") for case in cases])
    elif cases:
        rows = (_as_row(case, writes.get(case.bug_id)) for case in cases)
        print_table(("Bug", "State", "Profiler", "Component and summary"), rows, cut_last=True)
        for reason, count in Counter(
            c.state_reason for c in cases if c.state is State.WAITING
        ).most_common(5):
            say(f"{count} waiting. {reason}")
    else:
        say(f"The queue is empty. `triage sync` pulls the {current_scheme().marked} bugs.")


@click.command()
@bug_argument
@acting_option
@click.option("--component", required=True, metavar="P::C", help="Where the fault lies.")
@click.option("--priority", default="", help="The suggestion. By default, what --impact implies.")
@click.option(
    "--impact",
    metavar="ANSWERS",
    help="A link of Mozilla's impact calculator, or such as platform-linux,pageload-impact=some.",
)
@click.option("--next-steps", required=True, help="What an engineer should do.")
@click.option("--reason", default="", help="Why the component is still a general one, if it is.")
@click.option("--profile", "profile_id", type=click.INT, metavar="ID", help="The one it rests on.")
@installed
def analyze(
    bug: int,
    email: str,
    component: str,
    priority: str,
    impact: str | None,
    next_steps: str,
    reason: str,
    profile_id: int | None,
) -> None:
    """Record an analysis."""
    case = analyses.analyze(
        bug,
        require_member(email),
        Source.COMMAND,
        component=component,
        priority=priority,
        next_steps=next_steps,
        component_reason=reason,
        impact=impact,
        profile_id=profile_id,
    )
    if case.analysis and (scored := case.analysis.impact):
        say(f"Impact {scored.figure}, {scored.band}, implies {case.analysis.impact_priority}.")
    _confirm(f"Bug {bug} is analyzed.")


@click.command()
@bug_argument
@acting_option
@click.option("--priority", help="By default the suggested one, unless the bug has a higher one.")
@click.option("--note", default="", help="Why the priority differs.")
@installed
def approve(bug: int, email: str, priority: str | None, note: str) -> None:
    """Approve an analysis."""
    case = actions.approve(bug, require_member(email), Source.COMMAND, priority=priority, note=note)
    _confirm(f"Bug {bug} is approved as {case.priority}." if case.priority else case.state_reason)


@click.command("send-back")
@bug_argument
@acting_option
@click.option("--reason", required=True, help="What is missing.")
@installed
def send_back(bug: int, email: str, reason: str) -> None:
    """Send an analysis back to its profiler."""
    case = actions.send_back(bug, require_member(email), Source.COMMAND, reason=reason)
    verb = "would go back to" if case.is_preview else "is back with"
    _confirm(f"Bug {bug} {verb} {case.profiler.name if case.profiler else 'the pool'}.")


@click.command()
@bug_argument
@acting_option
@click.option("--priority", help="By default it keeps the one that it has.")
@click.option("--note", default="", help="Why.")
@installed
def reconsider(bug: int, email: str, priority: str | None, note: str) -> None:
    """Keep or change the priority of a bug that nobody has taken."""
    member, earlier = require_member(email), queries.require_case(bug).priority
    case = unowned.reconsider(bug, member, Source.COMMAND, priority=priority, note=note)
    if case.priority == earlier:
        say(f"Bug {bug} is kept as {case.priority}.")
    else:
        _confirm(f"Bug {bug} is {case.priority} now.")


@click.command()
@bug_argument
@acting_option
@click.option("--to", required=True, metavar="EMAIL", help="The profiler who is to have it.")
@click.option("--reason", required=True)
@installed
def reassign(bug: int, email: str, to: str, reason: str) -> None:
    """Give a bug to another profiler."""
    profiler = require_member(to)
    case = backlog.reassign(bug, require_member(email), Source.COMMAND, to=profiler, reason=reason)
    _confirm(f"Bug {bug} {'would go to' if case.is_preview else 'is with'} {profiler.name} now.")


def _confirm(outcome: str) -> None:
    if current_settings(BugzillaSettings).may_write:
        say(f"{outcome} The running service writes it to Bugzilla, as does `triage sync`.")
    else:
        say(f"{outcome} Writes are off, so Bugzilla does not show it.")


def _as_row(case: Case, write: Message | None) -> tuple[object, ...]:
    if case.bug is None:
        return case.bug_id, case.state_label, None, case.state_reason
    rating = f" {case.priority}" if case.priority else ""
    if case.is_returned:
        rating += ", no owner"
    elif case.state is State.ANALYZED and case.suggested_priority:
        rating = f", suggests {case.suggested_priority}"
        if existing := lowered_priority(case, case.suggested_priority):
            rating += f" but has {existing}"
    state = f"{case.state_label}{rating}{f' (write {write.state})' if write else ''}"
    profiler = case.profiler.name if case.profiler else None
    return case.bug_id, state, profiler, f"{case.location}: {shorten(case.bug.summary, 100)}"
