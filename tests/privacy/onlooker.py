"""Looks everywhere for markers: words that start with "hush"."""

import re
import subprocess
from itertools import product
from pathlib import Path

import sqlalchemy as sa

from jobs import digest
from tests.support.database import everything_stored
from tests.support.follow_up import tick
from tests.support.program import Program
from tests.support.team import ALICE, CORY, TESS
from tests.support.visitor import Visitor
from triage.cases.lists.search import Sort
from triage.cases.review.meeting.actions import Meeting
from triage.core.db import db
from triage.people.accounts.members import active_members, require_member
from triage.people.accounts.tokens import feed_secret, renew_feed

COMMANDS = [
    "queue --all",
    "queue --all --json",
    "writes list",
    "lingering",
    "digest --dry-run",
    "insights --report",
    "sync --dry-run",
    "pool show",
    "check",
]
# What the address of a page may add, to show more than it does by default.
VARIANTS = {
    "/bugs": ["state=all", "state=closed", *(f"state=all&sort={sort}" for sort in Sort)],
    "/bugs.csv": ["state=all"],
    "/api/v1/cases": ["state=all"],
    "/intake/lingering": ["put_off=1"],
    "/api/v1/lingering": ["put_off=true"],
}


def markers_in(text):
    return set(re.findall(r"hush[a-z]+", text.lower()))


class Onlooker:
    def __init__(self, team, mailbox, room, caplog):
        self._team, self._mailbox, self._room, self._caplog = team, mailbox, room, caplog
        self._callers = {
            email: (Visitor(team, email), Program(team, email)) for email in (ALICE, TESS, CORY)
        }
        renew_feed(require_member(ALICE))

    def get(self, email, address):
        visitor, program = self._callers[email]
        if address.startswith("/api/v1"):
            response = program.call(address.removeprefix("/api/v1"))
        else:
            response = visitor.client.get(address, base_url="http://127.0.0.1:5000")
        text = response.text
        response.close()
        db.session.rollback()
        assert response.status_code not in (429, 500), address
        return text

    def addresses(self, bugs):
        """Every GET route, with each value that its arguments can have here."""
        values = {
            "bug_id": bugs,
            "meeting_id": db.session.scalars(sa.select(Meeting.id)).all(),
            "profile_id": [1, 2],
            "member_id": [require_member(ALICE).id],
            "key": sorted(set(re.findall(r"/insights/([\w-]+)\.csv", self.get(CORY, "/insights")))),
            "secret": [feed_secret(require_member(ALICE))],
        }
        urls = self._team.app.url_map.bind("")
        for rule in self._team.app.url_map.iter_rules():
            if "GET" in rule.methods and rule.endpoint != "openapi.spec":
                names = sorted(rule.arguments)
                for chosen in product(*(values.get(name, [1]) for name in names)):
                    yield urls.build(rule.endpoint, dict(zip(names, chosen, strict=True)), "GET")
        yield from (f"{path}?{query}" for path, queries in VARIANTS.items() for query in queries)
        yield from (f"/digest/html?of={member.id}" for member in active_members())
        yield "/digest/html?of=summary"

    def shown(self, bugs, *, to=(ALICE, TESS, CORY)):
        """The markers, by where they show. It sends the mail and chat that is due."""
        texts = {
            f"{email} {address}": self.get(email, address)
            for email, address in product(to, list(self.addresses(bugs)))
        }
        for command in COMMANDS:
            result = self._team.run(*command.split())
            assert result.exit_code != 2, result.output
            texts[command] = result.output
        texts |= self.sent()
        return {place: found for place, text in texts.items() if (found := markers_in(text))}

    def answered(self, bugs):
        """The markers in the answers to an empty form or body, sent to each route of a bug."""
        rules = [r for r in self._team.app.url_map.iter_rules() if r.arguments == {"bug_id"}]
        texts = []
        for visitor, program in self._callers.values():
            field = visitor.open("/account").html.select_one("[name=csrf_token]")
            for rule, bug in product(rules, bugs):
                path = re.sub("<.*>", str(bug), rule.rule)
                for method in rule.methods - {"GET", "HEAD", "OPTIONS"}:
                    if path.startswith("/api/v1"):
                        answer = program.call(path.removeprefix("/api/v1"), method, json={})
                    else:
                        form = {"csrf_token": field["value"]}
                        answer = visitor.open(path, method=method, data=form).response
                    assert answer.status_code not in (400, 429, 500), path
                    texts.append(answer.text)
        return markers_in(" ".join(texts))

    def sent(self):
        digest.run()
        tick()
        parts = [part for mail in self._mailbox.mails for part in mail.walk()]
        words = [p.get_content() for p in parts if p.get_content_maintype() == "text"]
        subjects = [mail["Subject"] for mail in self._mailbox.mails]
        texts = {"mail": " ".join(words + subjects), "chat": " ".join(self._room.posts)}
        texts["log"] = self._caplog.text
        self._mailbox.mails.clear()
        self._room.posts.clear()
        self._caplog.clear()
        return texts

    def tells_apart(self, word, parameter, *, to=CORY):
        """The lists that answer otherwise to a search for `word` than to one for a made-up word."""

        def answer(path, text):
            query = f"{parameter}={text}" + ("&state=all" if path in VARIANTS else "")
            page = self.get(to, f"{path}?{query}").replace(text, "")
            return re.sub(r'<input[^>]*name="(csrf_token|form_key)"[^>]*>', "", page)

        paths = [
            rule.rule
            for rule in self._team.app.url_map.iter_rules()
            if "GET" in rule.methods and not rule.arguments and rule.endpoint != "openapi.spec"
        ]
        return {path for path in paths if answer(path, word) != answer(path, "nosuchword")}


def stored():
    """The markers in any table and, with SQLite, in any byte of its files."""
    text = repr(everything_stored())
    if db.engine.dialect.name == "sqlite":
        database = Path(db.engine.url.database)
        for file in database.parent.glob(f"{database.name}*"):
            text += _read_elsewhere(file)
    return text


def _read_elsewhere(file):
    # Closing a file that SQLite has open in this process would drop its locks.
    return subprocess.run(["cat", file], capture_output=True, check=True).stdout.decode("latin-1")
