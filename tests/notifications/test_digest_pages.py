from functools import partial
from urllib.parse import urlsplit

import pytest

from tests.support.digests import mails_to, tick_mail
from tests.support.mail import free_port
from tests.support.team import ALICE, CORY
from tests.support.visitor import Visitor
from triage.notifications.digests import subscriptions
from triage.people.accounts.members import require_member

LIST = "perf@example.org"


@pytest.fixture(autouse=True)
def _bugs_arrive_after_the_first_sync(team):
    team.catch_up()


def link_in(mailbox, address):
    mail = mails_to(mailbox, address)[-1]
    assert mail["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    return mail["List-Unsubscribe"].removeprefix("<").removesuffix(">")


def gets_next_weeks(team, mailbox, address):
    team.wait(weeks=1)
    team.file()
    team.catch_up()
    before = len(mails_to(mailbox, address))
    team.run("digest")
    return len(mails_to(mailbox, address)) > before


@pytest.mark.parametrize("encoding", ["multipart/form-data", "application/x-www-form-urlencoded"])
def test_one_post_without_cookies_unsubscribes_under_a_sub_path(team, mailbox, encoding):
    team.configure(app={"base_url": "https://tools.example.org/perf"})
    team.assigned_bug()
    team.run("digest")
    link, provider = link_in(mailbox, ALICE), team.another_process().test_client(use_cookies=False)
    assert link.startswith("https://tools.example.org/perf/unsubscribe/")
    request = partial(provider.open, urlsplit(link).path, base_url="http://127.0.0.1:8000")
    assert request(method="GET").status_code == 200
    assert gets_next_weeks(team, mailbox, ALICE)

    for _ in range(2):
        reply = request(
            method="POST", data={"List-Unsubscribe": "One-Click"}, content_type=encoding
        )
        assert (reply.status_code, reply.location) == (200, None)
    assert not gets_next_weeks(team, mailbox, ALICE)
    assert Visitor(team).open(link).submit("Subscribe again").text_of("h1") == "Subscribed again"
    assert gets_next_weeks(team, mailbox, ALICE)


def test_a_link_works_for_its_own_reader_alone(team, mailbox):
    team.assigned_bug()
    team.run("digest")
    number, signature = link_in(mailbox, ALICE).rpartition("/")[2].split(".")
    stranger = Visitor(team)
    for token in (f"{int(number) + 1}.{signature}", number, f"{number}.é", f"{'9' * 30}.x", "x"):
        assert stranger.open(f"/unsubscribe/{token}", method="POST").status == 410
    assert len(subscriptions.active_subscriptions()) == 4


def test_a_digest_that_waits_in_the_outbox_is_dropped_on_unsubscribing(team, mailbox):
    team.assigned_bug()
    team.configure(mail={"port": free_port()})
    team.run("digest")
    link = subscriptions.unsubscribe_link(subscriptions.subscription_of(require_member(ALICE)))
    Visitor(team).open(link).submit("Unsubscribe")
    team.configure(mail=mailbox.settings)
    team.wait(hours=1)
    tick_mail()
    assert mailbox.recipients == [CORY]


def test_preferences_are_kept_and_say_when_the_next_is_due(team):
    page = Visitor(team, ALICE).open("/digest/preferences")
    assert "The next is due on Monday, 9 Mar at 09:00 UTC." in page.text
    page = page.submit("Save", weekday="4", hour="0", zone="Asia/Tokyo")
    assert "The next is due on Friday, 6 Mar at 00:00 JST." in page.text
    assert page.text_of("option[selected]") == "Friday 00:00 Asia/Tokyo"
    assert "This digest is turned off." in page.submit("Save", is_on="").text


@pytest.mark.parametrize(
    "typed", [{"weekday": "7"}, {"hour": "24"}, {"hour": "noon"}, {"zone": "Mars/Olympus"}]
)
def test_a_bad_preference_is_marked_and_nothing_is_saved(team, typed):
    page = Visitor(team, ALICE).open("/digest/preferences").submit("Save", is_on="", **typed)
    assert (page.status, [each["name"] for each in page.html.select("[aria-invalid]")]) == (
        422,
        list(typed),
    )
    assert subscriptions.subscription_of(require_member(ALICE)).is_on


def test_a_preview_shows_both_bodies_and_uses_up_nothing(team, mailbox):
    team.approve(team.analyzed_bug(summary="<i>Slow</i>"))
    alice = Visitor(team, ALICE)
    page = alice.open("/digest")
    frame = page.html.iframe
    assert "allow-scripts" not in frame["sandbox"]
    mail, plain = alice.open(frame["src"]), alice.open("/digest?view=text")
    assert "<i>Slow</i>" in mail.text
    assert "<i>Slow</i>" in plain.text_of("pre")
    assert mail.response.headers["Content-Security-Policy"].startswith("default-src 'none';")
    assert "unsafe-inline" not in page.response.headers["Content-Security-Policy"]
    team.run("digest")
    assert "Approved by Tess" in mailbox.text_for(ALICE)
    assert "Nothing to say" in alice.open("/digest").text


def test_only_an_admin_previews_the_digests_of_others(team):
    bug, alice, cory = team.assigned_bug(), Visitor(team, ALICE), Visitor(team, CORY)
    for path in ("/digest", "/digest/html"):
        for other in (require_member(CORY).id, "summary"):
            assert alice.open(f"{path}?of={other}").status == 403
        assert cory.open(f"{path}?of=nobody").status == 404
    theirs = cory.open(f"/digest/html?of={require_member(ALICE).id}")
    assert f"Bug {bug}" in theirs.text
    assert "/unsubscribe/" not in theirs.response.text
    assert "The team's week" in cory.open("/digest/html?of=summary").text


def test_an_admin_adds_and_removes_subscribers(team, mailbox, monkeypatch):
    monkeypatch.setattr(subscriptions, "MAX_SUBSCRIBERS", 1)
    page = Visitor(team, CORY).open("/digest/subscribers").submit("Add", address=LIST.upper())
    for typed, error in {
        LIST: "gets the summary already",
        "a@example.org\r\nBcc: b@example.org": "Enter one email address",
        "more@example.org": "is the limit",
    }.items():
        assert error in page.submit("Add", address=typed).text_of(".field-error")
    team.assigned_bug()
    assert f"To: <{LIST}>" in team.run("digest", "--dry-run").stdout
    assert gets_next_weeks(team, mailbox, LIST)
    assert f"{LIST} is removed." in page.submit("Remove").text
    assert not gets_next_weeks(team, mailbox, LIST)
    assert Visitor(team).open(link_in(mailbox, LIST)).status == 410


def test_no_admin_can_undo_an_unsubscription(team, mailbox):
    page = Visitor(team, CORY).open("/digest/subscribers").submit("Add", address=LIST)
    assert gets_next_weeks(team, mailbox, LIST)
    Visitor(team).open(link_in(mailbox, LIST)).submit("Unsubscribe")
    assert "has unsubscribed" in page.submit("Remove").text
    assert "has unsubscribed" in page.submit("Add", address=LIST).text
    assert not gets_next_weeks(team, mailbox, LIST)
