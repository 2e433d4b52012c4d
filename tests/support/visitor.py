"""Reads pages and fills in forms as a person would."""

from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup
from flask import session

from triage.accounts.members import require_member
from triage.config import current_settings
from triage.db import db
from triage.web.access import start_session


def session_cookie(team, email):
    """A sign-in that sets no password, which would be slow and end the member's other sessions."""
    base = urlsplit(current_settings().app.base_url)
    with team.app.app_context(), team.app.test_request_context():
        start_session(require_member(email))
        value = team.app.session_interface.get_signing_serializer(team.app).dumps(dict(session))
    db.session.rollback()
    path = base.path or "/"
    return {"key": "triage_session", "value": value, "domain": base.hostname, "path": path}


class Page:
    def __init__(self, visitor, response):
        self.visitor, self.response = visitor, response
        self.status = response.status_code
        self.path = response.request.script_root + response.request.path
        self.html = BeautifulSoup(response.text, "html.parser")
        self.text = self.text_of("body")

    def text_of(self, selector):
        return " ".join(" ".join(tag.get_text(" ") for tag in self.html.select(selector)).split())

    @property
    def bugs(self):
        return [int(tag["data-bug"]) for tag in self.html.select("[data-bug]")]

    @property
    def buttons(self):
        return [button.get_text().strip() for button in self.html.select("main button")]

    def submit(self, label, within="body", **typed):
        buttons = self.html.select(f"{within} button")
        button = next(tag for tag in buttons if tag.get_text().strip().startswith(label))
        form = button.find_parent("form") or self.html.find(id=button["form"])
        fields = form.select("input:not([type=radio], [type=checkbox]), input[checked]")
        data = {tag["name"]: tag.get("value", "") for tag in fields}
        data |= {tag["name"]: tag.get_text().removeprefix("\r\n") for tag in form("textarea")}
        data |= {
            tag.parent["name"]: tag["value"]
            for tag in form.select("#impact [selected], #basis [selected]")
        }
        if button.get("name"):
            data[button["name"]] = button["value"]
        address = button.get("formaction") or form.get("action") or self.response.request.url
        return self.visitor.open(address, method="POST", data=data | typed)


class Visitor:
    def __init__(self, team, email=None):
        self.client = team.another_process().test_client()
        self._origin = urljoin(current_settings().app.base_url, "/")
        if email:
            self.client.set_cookie(**session_cookie(team, email))

    def open(self, address, **options):
        url = urlsplit(address)
        response = self.client.open(
            url.path,
            query_string=url.query,
            base_url=self._origin,
            headers={"Referer": self._origin},
            follow_redirects=True,
            **options,
        )
        db.session.rollback()
        return Page(self, response)
