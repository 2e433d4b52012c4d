from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory

from jobs import delivery, notifications
from tests.support.mentors import give_mentor
from tests.support.team import ALICE, BOB, CORY, TAG, TESS
from triage import migrations
from triage.cases.analysis.help_requests import request_help
from triage.cases.enums import Source
from triage.cases.sync.held_writes import send_writes
from triage.cases.writes import CHANNEL
from triage.core import clock
from triage.core.db import db, process_lock, transaction
from triage.lib.errors import InputError
from triage.notifications.models import NotificationCursor
from triage.people.accounts.members import deactivate, require_member
from triage.people.pool.absences import add_absence
from triage.people.pool.roster.roster_file import RosterEntry


def tick():
    db.session.rollback()
    notifications.run()
    delivery.run_emails()


def stuck(bug, note="No symbols.", by=ALICE):
    return request_help(bug, require_member(by), Source.WEB, note=note)


@pytest.fixture
def bug(team, mailbox):
    """Alice's, and she has been told so."""
    bug = team.assigned_bug()
    tick()
    mailbox.mails.clear()
    return bug


def test_r20_a_notice_has_the_bug_the_reason_the_due_date_and_where_to_turn(team, mailbox):
    team.configure(
        app={"base_url": "https://example.org/perf"},
        learning={"links": ["https://wiki.example.org/perf"], "help_channel": "#perf"},
    )
    give_mentor(ALICE, TESS)
    bug = team.assigned_bug(summary="Lag & <jank>")
    team.reassign(bug, BOB)
    team.reassign(bug, ALICE)
    tick()
    tick()
    (mail,) = mailbox.mails
    assert mail["Subject"] == f"Bug {bug} is yours to analyze: Lag & <jank>"
    for expected in (
        f"Bug {bug}: Lag & <jank>",
        "due on 18 Mar 2026",
        f"Why you: Chosen by Cory ({CORY}): Knows the code.",
        f"https://example.org/perf/bugs/{bug}",
        "https://example.org/perf/guide",
        "https://wiki.example.org/perf",
        "Ask in #perf",
        f"Your mentor is Tess <{TESS}>",
    ):
        assert expected in mailbox.text_for(ALICE)


@pytest.mark.postgresql
def test_the_bugs_of_one_sync_make_one_mail_however_many_workers_tick(team, mailbox):
    first, _, third = team.file(), team.file(), team.file()
    team.sync()

    def work(app):
        with app.app_context():
            tick()

    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, [team.another_process() for _ in range(4)]))
    tick()
    assert mailbox.recipients == [ALICE, BOB]
    assert all(f"Bug {bug}:" in mailbox.text_for(ALICE) for bug in (first, third))


def test_notices_wait_for_the_end_of_a_sync(team, mailbox):
    team.assigned_bug()
    with process_lock(CHANNEL, wait=True):
        tick()
    assert mailbox.recipients == []
    tick()
    assert mailbox.recipients == [ALICE]


def test_a_preview_gets_no_notice_and_the_real_assignment_one(team, mailbox):
    team.configure(bugzilla={"write": False})
    bug = team.assigned_bug()
    with pytest.raises(InputError, match="preview"):
        stuck(bug)
    team.configure(bugzilla={"write": True})
    tick()
    assert mailbox.recipients == []
    team.catch_up()
    tick()
    assert mailbox.recipients == [ALICE]


@pytest.mark.parametrize("change", ["reassigned", "restricted", "analyzed"])
def test_queued_notices_are_dropped_if_the_bug_is_no_longer_theirs(team, mailbox, change):
    bug = team.assigned_bug()
    stuck(bug)
    notifications.run()
    if change == "reassigned":
        team.reassign(bug, BOB)
    elif change == "analyzed":
        team.analyze(bug)
    else:
        team.site.restrict(bug)
        team.catch_up()
    delivery.run_emails()
    assert mailbox.recipients == []


def test_what_happened_before_the_upgrade_is_no_news(team, mailbox):
    team.assigned_bug()
    scripts = ScriptDirectory(Path(migrations.__file__).parent).walk_revisions()
    (script,) = [script for script in scripts if "cursor of notices" in script.doc]
    with transaction():
        connection = db.session.connection()
        NotificationCursor.__table__.drop(connection)
        with Operations.context(MigrationContext.configure(connection)):
            script.module.upgrade()
        later_column = "held_event_ids JSON NOT NULL DEFAULT '[]'"
        connection.exec_driver_sql(f"ALTER TABLE notice_cursor ADD COLUMN {later_column}")
    team.assigned_bug()
    tick()
    assert mailbox.recipients == [BOB]


def test_the_digest_command_sends_no_notice(team, mailbox):
    team.assigned_bug()
    notifications.run()
    team.run("digest")
    assert [mail["Subject"] for mail in mailbox.mails] == ["Perf Triage: 1 bug to analyze"]


def test_a_send_back_is_told_with_its_reason(team, mailbox, bug):
    team.analyze(bug)
    team.send_back(bug, reason="Which function?\nAnd where?")
    team.catch_up()
    tick()
    assert mailbox.mails[0]["Subject"].startswith(f"Bug {bug} was sent back to you")
    assert "Sent back by Tess: Which function? And where?" in " ".join(
        mailbox.text_for(ALICE).split()
    )


def test_a_send_back_in_bugzilla_points_to_the_comments(team, mailbox, bug):
    team.analyze(bug)
    team.catch_up()
    team.edit(bug, TESS, whiteboard=TAG)
    team.catch_up()
    tick()
    assert "Sent back by Tess in Bugzilla" in mailbox.text_for(ALICE)


def test_a_stuck_profiler_tells_their_mentor_alone_and_not_bugzilla(team, mailbox, bug):
    give_mentor(ALICE, TESS)
    stuck(bug)
    stuck(bug)  # A second click.
    tick()
    assert mailbox.recipients == [TESS]
    assert mailbox.mails[0]["Subject"] == f"Alice is stuck on bug {bug}: Scrolling is slow"
    assert "No symbols." in mailbox.text_for(TESS)
    assert team.write_states(bug) == [("assign", "sent")]


def test_with_their_mentor_gone_they_tell_the_other_profilers(team, mailbox, bug):
    team.add_members(RosterEntry("Dana", "dana@example.org"))
    give_mentor(ALICE, TESS)
    with transaction():
        deactivate([require_member(TESS).id])
    stuck(bug)
    tick()
    assert mailbox.recipients == [BOB, "dana@example.org"]


def test_a_call_reaches_nobody_who_is_away(team, mailbox, bug):
    team.add_members(RosterEntry("Dana", "dana@example.org"))
    give_mentor(ALICE, TESS)
    for member in map(require_member, (TESS, BOB)):
        add_absence(member, member, clock.today(), clock.today())
    assert [member.name for member in stuck(bug)] == ["Dana"]
    tick()
    assert mailbox.recipients == ["dana@example.org"]


def test_a_send_back_from_the_preview_is_announced_once_it_is_sent(team, mailbox):
    team.configure(bugzilla={"write": False})
    bug = team.analyzed_bug()
    team.send_back(bug)
    tick()
    team.configure(bugzilla={"write": True})
    send_writes(bug, require_member(CORY), Source.WEB)
    team.catch_up()
    tick()
    assert mailbox.recipients == [ALICE]
    assert "Which function?" in mailbox.text_for(ALICE)


def test_a_call_needs_the_bugs_profiler_a_note_and_someone_to_tell(team, bug):
    with pytest.raises(InputError, match="not yours"):
        stuck(bug, by=BOB)
    with pytest.raises(InputError, match="Enter the note"):
        stuck(bug, " ")
    with transaction():
        deactivate([require_member(BOB).id])
    with pytest.raises(InputError, match="only profiler"):
        stuck(bug)
    assert ("stuck", "Alice") not in team.events(bug)


def test_calls_are_limited_to_one_an_hour_for_a_bug_and_five_a_day(team, bug):
    for _ in range(5):
        stuck(bug)
        with pytest.raises(InputError, match="less than an hour ago"):
            stuck(bug, "Anyone?")
        team.wait(hours=1)
    with pytest.raises(InputError, match="5 times in a day"):
        stuck(bug)
    team.wait(hours=19)
    stuck(bug)
    assert team.events(bug).count(("stuck", "Alice")) == 6


def test_a_summary_that_looks_like_an_encoded_header_stays_text(team, mailbox):
    summary = "Ünï =?utf-8?q?x=0D=0AX-Extra:_1?="
    team.assigned_bug(summary=summary)
    tick()
    (mail,) = mailbox.mails
    assert (mail["X-Extra"], "Ünï" in mail["Subject"]) == (None, True)
    assert "\n" not in mail["Subject"]
    assert summary in mailbox.text_for(ALICE)
