"""Direction controls reach no reader, whenever they were stored; right-to-left text stays whole."""

import json
import re

import pytest
import sqlalchemy as sa
from icalendar import Calendar

from jobs import delivery, digest, notifications
from tests.support.benchmarks import report
from tests.support.program import Program
from tests.support.team import ALICE, CORY
from tests.support.visitor import Visitor
from triage.benchmarks.projects.actions import add_project, find_project
from triage.core.db import db, transaction
from triage.lib.text import (
    escape_markdown,
    json_without_direction_controls,
    normalize_email,
    one_line,
    printable,
)
from triage.notifications.chat.markup import literal
from triage.people.accounts.models import Member
from triage.people.pool.models import Iteration
from triage.people.pool.roster.cells import parse_name

CONTROLS = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
# Hebrew with a right-to-left mark, and Persian with a non-joiner.
RIGHT_TO_LEFT = "\u05d0\u05d9\u05d8\u05d9\u200f \u0645\u06cc\u200c\u0634\u0648\u062f"
TRICKY, PLAIN = f"Slow {CONTROLS}txt {RIGHT_TO_LEFT}", f"Slow txt {RIGHT_TO_LEFT}"


@pytest.mark.parametrize("clean", [printable, one_line, escape_markdown, parse_name, literal])
def test_only_the_controls_are_dropped(clean):
    assert clean(TRICKY).strip("`") == PLAIN


def test_json_keeps_text_that_only_spells_an_escape():
    value = [TRICKY, r"\u202e", "\\\u202e"]
    cleaned = json_without_direction_controls(json.dumps(value))
    assert json.loads(cleaned) == [PLAIN, r"\u202e", "\\"]


def test_stored_controls_reach_no_page_mail_calendar_comment_or_terminal(team, mailbox):
    with transaction():
        db.session.execute(sa.update(Member).values(name=TRICKY))
    bug = team.assigned_bug(summary=TRICKY)
    with transaction():
        db.session.execute(sa.update(Iteration).values(name=TRICKY))
    for _ in range(2):
        for job in (notifications.run, digest.run, delivery.run_emails):
            job()
        team.wait(days=7)
    alice = Visitor(team, ALICE)
    feed = alice.open("/account").submit("Turn on").text_of("#feed .secret")
    events = Calendar.from_ical(alice.open(feed).response.data).events
    parts = [part for mail in mailbox.mails for part in mail.walk() if not part.is_multipart()]
    texts = {
        **{path: alice.open(path).response.text for path in ("/", f"/bugs/{bug}", "/bugs.csv")},
        "calendar": " ".join(event["summary"] for event in events),
        "headers": " ".join(f"{mail['To']} {mail['Subject']}" for mail in mailbox.mails),
        "mail": " ".join(part.get_content() for part in parts),
        "comment": " ".join(team.our_comments(bug)),
        "api": json.dumps(Program(team, CORY).call("/cases").json, ensure_ascii=False),
        "table": team.run("queue").stdout,
        "json": json.dumps(json.loads(team.run("queue", "--json").stdout), ensure_ascii=False),
        "roster": team.run("pool", "export").stdout,
    }
    assert "text/html" in {part.get_content_type() for part in parts}
    for where, text in texts.items():
        assert (PLAIN in text, re.findall(f"[{CONTROLS}]", text)) == (True, []), where


def test_a_name_that_was_stored_with_a_control_still_finds_its_rows(team, bench):
    add_project("old\u202e")
    assert find_project("old\u202e").name == "old\u202e"
    bench.upload(report(**{"start\u202eup": 1}), 1)
    assert bench.metric("start").benchmark == "start\u202eup"
    assert "startup" in Visitor(team, CORY).open("/projects/app").text


@pytest.mark.parametrize(
    "typed",
    ["a..b@x.org", ".a@x.org", "a.@x.org", "a@x..org", "a@", "@x.org", "a b@x.org", "é@x.org"],
)
def test_an_email_is_checked_also_when_its_host_is_known(typed):
    assert normalize_email(" Jo.Doe+perf@X.org") == "jo.doe+perf@x.org"
    with pytest.raises(ValueError, match="not a valid email"):
        normalize_email(typed)
