"""Reads pages and fills in forms as a person would."""

from concurrent.futures import ThreadPoolExecutor
from copy import copy
from threading import Barrier
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup
from flask import session

from triage.core.db import db
from triage.core.settings import AppSettings, current_settings
from triage.people.accounts.access import start_session
from triage.people.accounts.members import require_member

_COOKIE = "triage_session"


def session_cookie(team, email):
    """Return a session cookie. A password would be slow, and end other sessions."""
    base = urlsplit(current_settings(AppSettings).base_url)
    with team.app.app_context(), team.app.test_request_context():
        start_session(require_member(email))
        value = team.app.session_interface.get_signing_serializer(team.app).dumps(dict(session))
    db.session.rollback()
    path = base.path or "/"
    return {"key": _COOKIE, "value": value, "domain": base.hostname, "path": path}


class Page:
    def __init__(self, visitor, response):
        self.visitor, self.response = visitor, response
        assert "<!-- tokens -->" not in response.text, "A cached form lacks `with_tokens`."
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

    def holds(self, text):
        """Return whether the text is on the page or in a form field."""
        fields = self.html.select("input:not([type=hidden]), option[selected]")
        return text in self.text or text in [tag.get("value") for tag in fields]

    def submit(self, label, within="body", **typed):
        target, data = self.filled(label, within, **typed)
        return self.visitor.open(target, method="POST", data=data)

    def filled(self, label, within="body", **typed):
        """Return the URL and the fields that a button would send."""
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
        target = button.get("formaction") or form.get("action") or self.response.request.url
        return target, data | typed


class Visitor:
    def __init__(self, team, email=None):
        self._team, self.client = team, team.another_process().test_client()
        self._origin = urljoin(current_settings(AppSettings).base_url, "/")
        if email:
            self.sign_in(email)

    def sign_in(self, email):
        self.client.set_cookie(**session_cookie(self._team, email))

    def lose_session(self):
        self.client.delete_cookie(_COOKIE, domain=urlsplit(self._origin).hostname)

    def twin(self):
        """Return a second visitor with a copy of this one's current cookie."""
        twin, host = copy(self), urlsplit(self._origin).hostname
        twin.client = self.client.application.test_client()
        twin.client.set_cookie(_COOKIE, self.client.get_cookie(_COOKIE, host).value, domain=host)
        return twin

    def at_once(self, target, *forms):
        """Send the forms concurrently. As in a browser, only the last response's cookie is kept."""
        db.session.rollback()
        senders, start = [*(self.twin() for _ in forms[1:]), self], Barrier(len(forms))

        def send(sender, data):
            start.wait()
            return sender._request(target, method="POST", data=data)

        with ThreadPoolExecutor(len(forms)) as threads:
            return list(threads.map(send, senders, forms))

    def open(self, target, **options):
        page = self._request(target, **options)
        db.session.rollback()
        return page

    def _request(self, target, **options):
        url = urlsplit(target)
        response = self.client.open(
            url.path,
            query_string=url.query,
            base_url=self._origin,
            headers={"Referer": self._origin},
            follow_redirects=True,
            **options,
        )
        return Page(self, response)
