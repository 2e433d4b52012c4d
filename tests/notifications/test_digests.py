import ssl
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from bs4 import BeautifulSoup

from tests.support.digests import prefer
from tests.support.mail import Mailbox, free_port, text_of
from tests.support.team import ALICE, BOB, CORY, TESS
from triage.core.mail.channel import send_due_emails
from triage.people.accounts.models import Role
from triage.people.pool.roster.roster_file import RosterEntry


@pytest.fixture(autouse=True)
def _no_digest_for_the_coordinator(team):
    prefer(CORY, is_on=False)


def test_profilers_get_their_queue_and_triagers_what_awaits_a_decision(team, mailbox):
    analyzed, queued = team.analyzed_bug(summary="First"), team.assigned_bug(summary="Second")
    assert team.run("digest").exit_code == 0
    assert mailbox.recipients == [BOB, TESS]
    assert f"Bug {queued}: Second" in mailbox.text_for(BOB)
    assert f"http://127.0.0.1:5000/bugs/{queued}" in mailbox.text_for(BOB)
    assert f"Bug {analyzed}: First" in mailbox.text_for(TESS)
    assert "analyzed by Alice. Suggested priority: p1" in mailbox.text_for(TESS)
    assert "Second" not in mailbox.text_for(TESS)


def test_nobody_gets_two_in_a_week(team, mailbox):
    team.assigned_bug()
    team.run("digest")
    team.assigned_bug()
    team.run("digest")
    assert mailbox.recipients == [ALICE, BOB]
    team.wait(weeks=1)
    team.run("digest")
    assert mailbox.recipients == [ALICE, ALICE, BOB, BOB]


def test_a_dry_run_prints_them_and_uses_up_nothing(team, mailbox):
    team.assigned_bug()
    assert f"To: Alice <{ALICE}>" in team.run("digest", "--dry-run").stdout
    assert (send_due_emails(), mailbox.mails) == (None, [])
    team.run("digest")
    assert mailbox.recipients == [ALICE]


def test_in_a_preview_only_admins_get_one(team, mailbox):
    prefer(CORY)
    team.configure(bugzilla={"write": False})
    team.assigned_bug()
    team.analyzed_bug()
    team.run("digest")
    assert mailbox.recipients == [CORY]


def test_one_refused_address_holds_up_no_other_nor_its_own_next_mail(team, mailbox):
    team.file()
    team.assigned_bug()
    mailbox.refusals[ALICE] = "550 No such user"
    result = team.run("digest")
    assert (result.exit_code, mailbox.recipients) == (1, [BOB])
    assert "550 No such user" in result.stderr

    mailbox.refusals.clear()
    team.run("digest")
    assert mailbox.recipients == [ALICE, BOB]


def test_a_retry_keeps_its_message_id(team, mailbox):
    team.assigned_bug()
    mailbox.replies_after_data.append("451 Try again")
    assert team.run("digest").exit_code == 1
    team.wait(minutes=1)
    assert send_due_emails().sent == 1
    first, second = mailbox.mails
    assert first["Message-ID"] == second["Message-ID"]


def test_mail_waits_out_an_outage_and_is_worded_when_it_leaves(team, mailbox):
    team.add_members(RosterEntry("Bob", BOB, capacity=0))
    restricted, _ = team.file(summary="hush"), team.assigned_bug()
    team.configure(mail={"port": free_port()})
    for _ in range(3):
        assert "cannot be reached" in team.run("digest").stderr
        team.wait(weeks=1)
    team.site.restrict(restricted)
    team.catch_up()

    team.configure(mail=mailbox.settings)
    send_due_emails()
    assert "hush" not in mailbox.text_for(ALICE)


def test_digest_sends_no_other_mail(team, mailbox):
    team.assigned_bug()
    team.configure(mail={"port": free_port()})
    team.run("user", "invite", TESS)
    team.configure(mail=mailbox.settings)
    team.run("digest")
    assert mailbox.recipients == [ALICE]


def test_names_and_bug_text_stay_text(team, mailbox):
    team.add_members(RosterEntry('Zoë "Z", <x@example.org>', ALICE, roles=(Role.PROFILER,)))
    team.assigned_bug(summary="<b>slow</b> & 🐢\nBcc: x@example.org")
    team.run("digest")
    (mail,) = mailbox.mails
    (address,) = mail["To"].addresses
    assert (address.display_name, address.addr_spec) == ('Zoë "Z", <x@example.org>', ALICE)
    assert "<b>slow</b> & 🐢 Bcc: x@example.org" in text_of(mail)
    html = BeautifulSoup(mail.get_body(("html",)).get_content(), "html.parser")
    assert "<b>slow</b> & 🐢 Bcc: x@example.org" in html.get_text()
    assert 'Hello Zoë "Z", <x@example.org>,' in html.get_text()
    assert (html.select("b"), mail["Bcc"]) == ([], None)


def test_without_a_server_mail_goes_to_a_folder(team):
    team.assigned_bug()
    assert "no mail.host is set" in team.run("digest").stdout
    (file,) = (team.folder / "mail").iterdir()
    mail = message_from_bytes(file.read_bytes(), policy=policy.default)
    assert mail["Subject"] == "Perf Triage: 1 bug to analyze"


@pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")
@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_mail_is_sent_encrypted_to_a_verified_server_with_a_password(team, monkeypatch, security):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    options = {
        "starttls": {"tls_context": context, "require_starttls": True},
        "tls": {"ssl_context": context, "auth_require_tls": False},
    }[security]

    def authenticator(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=given.password == b"right", handled=False)

    team.assigned_bug()
    with Mailbox(authenticator=authenticator, **options) as mailbox:
        account = {"security": security, "username": "triage", "password": "hunter2"}
        team.configure(mail=mailbox.settings | account)
        assert "certificate that cannot be verified" in team.run("digest").stderr

        authority.cert_pem.write_to_path(team.folder / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(team.folder / "authority.pem"))
        refusal = team.run("digest").stderr
        assert "does not accept mail.username" in refusal
        assert "hunter2" not in refusal

        team.configure(mail={"password": "right"})
        team.run("digest")
    assert mailbox.recipients == [ALICE]


def test_a_server_that_offers_no_starttls_gets_nothing_in_the_clear(team, mailbox):
    team.assigned_bug()
    team.configure(mail={"security": "starttls", "username": "triage", "password": "hunter2"})
    assert "does not offer what mail.security" in team.run("digest").stderr
    assert mailbox.mails == []


def test_every_line_of_a_digest_is_one_that_mime_allows(team):
    team.assigned_bug(summary="🐢" * 100)
    team.run("digest")
    (file,) = (team.folder / "mail").iterdir()
    head, _, body = file.read_bytes().decode("ascii").partition("\r\n\r\n")
    assert max(map(len, body.splitlines())) <= 78
    assert "\r\nList-Unsubscribe: <http://127.0.0.1:5000/unsubscribe/" in head
