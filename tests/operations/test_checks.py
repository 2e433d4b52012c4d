import json

import pytest

from tests.support.mail import free_port
from tests.support.team import ALICE, BOB, BOT, CORY, TESS, on_both_sites, on_mozilla
from triage.notifications.digests.subscriptions import add_subscriber
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry


def check(team):
    """The exit status, and what is not in order."""
    result = team.run("check", "--json")
    findings = [each for each in json.loads(result.stdout) if each["level"] != "ok"]
    return result.exit_code, [f"{f['level']}: {f['text']} {f['fix']}" for f in findings]


@on_both_sites
def test_a_sound_installation_passes_and_nothing_is_sent(team, mailbox):
    assert check(team) == (0, [])
    assert (team.requests("PUT"), mailbox.mails) == ([], [])


def test_it_names_the_keywords_that_bugzilla_lacks(team):
    team.site.add_keyword("Reproducible")
    findings = json.loads(team.run("check", "--json").stdout)
    (text,) = (each["text"] for each in findings if each["subject"] == "Keywords")
    assert ("top50" in text, "reproducible" in text) == (True, False)


def test_it_warns_when_mail_only_goes_to_a_folder(team):
    result = team.run("check")
    assert (result.exit_code, "Email only goes to the folder" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ({"bugzilla": {"api_key": "hunter2"}}, 1, "Preferences, API Keys"),
        ({"bugzilla": {"api_key": ""}}, 1, "set bugzilla.api_key"),
        ({"bugzilla": {"login": ALICE}}, 1, f"does not belong to {ALICE}"),
        ({"bugzilla": {"write": False}}, 0, "Set bugzilla.write = true"),
        ({"bugzilla": {"products": ["Kore"]}}, 1, "Correct bugzilla.products"),
        ({"pool": {"key_components": ["Core::Layout"]}}, 0, "No representative for Core::Layout."),
        ({"pool": {"key_components": ["Core::Gone"]}}, 1, "may have been renamed"),
        ({"app": {"database_url": "sqlite:///new.db"}}, 1, "run `triage init`"),
        ({"app": {"secret_key": "replace-me"}}, 1, "Set app.secret_key"),
        ({"mail": {"security": "starttls"}}, 1, "does not offer what mail.security"),
    ],
)
def test_each_wrong_setting_is_named_with_its_fix(team, mailbox, settings, status, words):
    team.configure(**settings)
    exit_code, (finding,) = check(team)
    assert (exit_code, words in finding, "hunter2" in finding) == (status, True, False)


def test_servers_that_are_down_are_named(team, mailbox):
    team.sandbox.stop()
    team.configure(mail={"port": free_port()})
    status, (bugzilla, mail) = check(team)
    assert (status, "Check bugzilla.url" in bugzilla, "Correct mail.host" in mail) == (
        1,
        True,
        True,
    )


@on_both_sites
def test_a_key_without_the_right_to_edit_fails(team, mailbox):
    team.site.add_user(BOT, groups=[])
    status, (finding,) = check(team)
    assert (status, f"add {BOT} to the group editbugs" in finding) == (1, True)


@on_mozilla
def test_members_that_bugzilla_cannot_reach_are_named(team, mailbox):
    team.add_members(RosterEntry("Alice", ALICE, login="typo@example.org"))
    team.site.add_user(BOB, blocks_needinfo=True)
    status, (alice, bob) = check(team)
    assert status == 1
    assert alice.startswith("failed: Alice: Bugzilla has no account typo@example.org.")
    assert bob.startswith("warning: Bob blocks needinfo")


@pytest.mark.parametrize(
    ("reply", "status", "level"),
    [("554 5.7.1 Relay access denied", 1, "failed"), ("450 Greylisted", 0, "warning")],
)
def test_mail_is_tested_as_far_as_each_recipient(team, mailbox, reply, status, level):
    mailbox.refusals = {BOB: reply}
    exit_code, (finding,) = check(team)
    assert (exit_code, mailbox.mails) == (status, [])
    assert finding.startswith(f"{level}: Email to {BOB} is not accepted.")
    assert reply in finding


def test_in_a_large_team_each_domain_is_tried(team, mailbox):
    team.add_members(*(RosterEntry(f"P{n}", f"p{n}@example.org") for n in range(30)))
    add_subscriber(require_member(CORY), "list@elsewhere.example")
    mailbox.refusals = {"list@elsewhere.example": "554 Relay access denied"}
    assert "failed: Email to list@elsewhere.example" in check(team)[1][-1]


def test_a_server_that_refuses_everyone_is_not_asked_on_and_on(team, mailbox):
    mailbox.refusals = dict.fromkeys((ALICE, BOB, CORY, TESS), "530 Authentication required")
    status, findings = check(team)
    assert (status, len(findings), CORY in findings[0]) == (1, 3, True)
