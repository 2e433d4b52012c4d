"""Triggers digests and parses them."""

from bs4 import BeautifulSoup

from jobs import delivery, digest
from triage.notifications.digests.subscriptions import set_preferences
from triage.people.accounts.members import require_member


def tick_mail():
    digest.run()
    delivery.run_emails()


def prefer(email, *, is_on=True, weekday=None, hour=None, zone=None):
    set_preferences(require_member(email), is_on=is_on, weekday=weekday, hour=hour, zone=zone)


def mails_to(mailbox, email):
    return [mail for mail in mailbox.mails if mail["To"].addresses[0].addr_spec == email]


def html_of(mail):
    return BeautifulSoup(mail.get_body(("html",)).get_content(), "html.parser")


def sections_of(text):
    """Return the text under each heading of a plain-text digest."""
    sections, title = {}, ""
    for line in text.splitlines():
        if line == "-- ":
            break
        if line.isupper() and line[0].isalpha():
            title = line.capitalize()
        else:
            sections[title] = f"{sections.get(title, '')} {line.strip()}".strip()
    return sections
