import json
import logging
import re
from datetime import date

import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given
from hypothesis import strategies as st

from tests.support.chat import SECRET, SILENCE, Room
from tests.support.follow_up import skip_to, tick
from tests.support.mail import free_port
from tests.support.team import ALICE, BOB
from triage.cases.analysis.help_requests import request_help
from triage.cases.enums import Source
from triage.core import clock
from triage.core.outbox import store
from triage.lib.errors import InputError
from triage.notifications.chat.markup import literal
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry

HOSTILE = "<!channel> @here `*a*` <https://x.example|b> [c](www.x.example) &lt;@U1&gt;\n# d"


@pytest.fixture
def room(team, caplog):
    caplog.set_level(logging.DEBUG, logger="")
    with Room() as running:
        team.configure(chat={"webhook_url": running.url, "notices": ["assignment"]})
        yield running
    assert SECRET not in repr([record.getMessage() for record in caplog.get_records("call")])
    assert SECRET not in repr([(message.reason, message.intent) for message in posts()])


def posts():
    return store.all_messages("chat", "room")


def assign(team, **fields):
    bug = team.assigned_bug(**fields)
    tick()
    return bug


def check(team):
    result = team.run("check", "--json")
    assert SECRET not in result.output
    (finding,) = [each for each in json.loads(result.stdout) if each["subject"] == "Chat"]
    return finding["level"], finding["text"]


def test_the_room_gets_the_chosen_notices_once(team, room):
    team.configure(chat={"notices": ["stuck", "escalation", "warning"]})
    bug = assign(team)
    request_help(bug, require_member(ALICE), Source.WEB, note="No symbols.")
    for day in ((3, 4), (3, 19), (3, 26), (3, 27), (5, 12), (5, 13)):
        skip_to(team, date(2026, *day))
    link = f"<http://127.0.0.1:5000/bugs/{bug}|Bug {bug}>"
    assert room.posts == [
        f"{link} has `Alice` stuck and asking for help: `Scrolling is slow`",
        f"{link} (`Alice`) is overdue after a reminder: `Scrolling is slow`",
        "The last day of `Iteration 1` is 26 May 2026, and no successor is planned. "
        "<http://127.0.0.1:5000/pool/iterations/next|Put it right>",
    ]


def test_many_bugs_make_one_short_post(team, room):
    team.configure(chat={"notices": ["reminder"]})
    team.add_members(RosterEntry("Alice", ALICE, capacity=12))
    for _ in range(12):
        team.file()
    team.catch_up()
    skip_to(team, date(2026, 3, 19))
    (post,) = room.posts
    assert (post.count("is overdue"), post.endswith("And 2 more.")) == (10, True)


def test_nothing_is_posted_in_a_preview(team, room):
    team.configure(
        bugzilla={"write": False},
        chat={"notices": ["assignment", "warning"]},
        pool={"key_components": ["Core::Layout"]},
    )
    assign(team)
    assert posts() == []


def test_summaries_and_names_stay_text(team, room):
    team.add_members(RosterEntry("@channel", ALICE), RosterEntry("Bob", BOB, capacity=0))
    assign(team, summary=HOSTILE.replace("\n", " "))
    (post,) = room.posts
    assert post.endswith(f"goes to `@\u200bchannel`: {literal(HOSTILE)}")
    assert post.count("<") == 1


def test_matrix_shows_links_as_links_and_the_rest_as_text(team, room):
    bugs = [team.file(summary=HOSTILE.replace("\n", " ")), team.file(summary='"a" & b')]
    team.catch_up()
    tick()
    shown = BeautifulSoup("<br>".join(room.in_matrix), "html.parser")
    assert [(link["href"], link.text) for link in shown("a")] == [
        (f"http://127.0.0.1:5000/bugs/{bug}", f"Bug {bug}") for bug in bugs
    ]
    assert [tag.name for tag in shown()] == ["a", "code", "code", "br", "a", "code", "code"]
    assert [code.text for code in shown("code")[1::2]] == [literal(HOSTILE)[1:-1], '"a" & b']


@given(st.text() | st.lists(st.sampled_from(re.findall(r"\w+|\W", HOSTILE))).map("".join))
@example(HOSTILE)
def test_no_text_leaves_its_code_span_or_holds_a_mention_or_link(text):
    assert re.fullmatch(r"(`[^`<>\n]+`)?", span := literal(text))
    assert not re.search(r"@\w|&\w|://|\w\.[a-z]", span)


def test_ordinary_text_is_left_alone():
    assert literal("a_b * 1.5 & [c]: 日本語") == "`a_b * 1.5 & [c]: 日本語`"


@pytest.mark.parametrize(
    ("status", "retry_after", "seconds"),
    [
        (429, "120", 120),
        (429, "9" * 30, 3600),
        (429, "Wed, 04 Mar 2026 18:00:00 GMT", 3600),
        (429, "soon", None),
        (503, "", None),
    ],
)
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(
    team, room, status, retry_after, seconds
):
    room.replies = [(status, {"Retry-After": retry_after}, b"")]
    assign(team)
    pause = (posts()[0].next_try_at - clock.now()).total_seconds()
    assert pause == seconds if seconds else 15 <= pause <= 30
    assign(team)
    assert len(room.requests) == 1
    team.wait(seconds=pause)
    tick()
    assert len(room.posts) == 2


def test_a_bug_that_is_restricted_meanwhile_stays_out(team, room):
    room.replies = [(500, {}, b"")]
    secret = team.file(summary="Secret")
    assign(team)
    team.edit(secret, groups={"add": ["core-security"]})
    team.wait(minutes=1)
    team.catch_up()
    tick()
    (post,) = room.posts
    assert ("Secret" in post, "Scrolling" in post) == (False, True)


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((410, {}, b"channel_is_archived"), "HTTP 410 (channel_is_archived)."),
        ((404, {}, f"No /hooks/{SECRET} here".encode()), "HTTP 404."),
        ((403, {}, SECRET.encode()), "HTTP 403."),
        ((400, {"Endless": "yes"}, b""), "HTTP 400."),
        ((302, {"Location": "/elsewhere", "Endless": "yes"}, b""), "redirects elsewhere"),
    ],
    ids=["code", "page", "echo", "endless", "redirect"],
)
def test_a_refused_post_is_given_up_shown_by_check_and_holds_up_no_other(team, room, reply, words):
    room.replies = [reply]
    assign(team)
    team.wait(hours=1)
    tick()
    assert len(room.requests) == 1
    level, text = check(team)
    assert (level, words in text) == ("warning", True)
    assign(team)
    assert (len(room.posts), check(team)[0]) == (1, "ok")


def test_a_silent_server_is_tried_again_and_holds_up_no_mail(team, room, mailbox):
    team.configure(chat={"timeout_seconds": 0.1})
    room.replies = [SILENCE]
    assign(team)
    assert posts()[0].reason == "The chat server did not answer in time."
    assert mailbox.recipients == [ALICE]
    team.configure(chat={"timeout_seconds": 10})
    team.wait(minutes=1)
    tick()
    assert len(room.posts) == 1


def test_check_posts_nothing_and_names_a_server_that_cannot_be_used(team, room):
    assert (check(team)[0], room.requests) == ("ok", [("HEAD", "/")])
    team.configure(chat={"webhook_url": f"http://127.0.0.1:{free_port()}/{SECRET}"})
    assert check(team) == (
        "failed",
        "The chat server cannot be reached, or dropped the connection.",
    )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"chat": {"webhook_url": f"http://chat.example.org/{SECRET}"}}, "start with https://"),
        ({"chat": {"webhook_url": f"file:///{SECRET}"}}, "must be a URL"),
        ({"chat": {"webhook_url": f"https://example.org/{SECRET} 2"}}, "copy it again"),
        ({"chat": {"webhook_url": f"https://example.org/{SECRET * 200}"}}, "at most 2000"),
        ({"chat": {"notices": ["everything"]}}, "chat.notices is wrong"),
        ({"pool": {"holidays": ["Christmas"]}}, "pool.holidays must hold dates"),
    ],
    ids=range(6),
)
def test_a_wrong_setting_is_named_without_the_address(team, settings, words):
    with pytest.raises(InputError, match=words) as refusal:
        team.configure(**settings)
    assert SECRET not in str(refusal.value)
