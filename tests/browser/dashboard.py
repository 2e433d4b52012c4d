"""Serves a team's pages from a thread, so that a test can set the clock and play Bugzilla."""

import threading
from contextlib import contextmanager

from playwright.sync_api import expect
from werkzeug.serving import make_server

from tests.support.visitor import session_cookie
from triage.core.db import db
from triage.people.accounts.auth.passwords import create_invitation
from triage.people.accounts.members import require_member

# It only keeps a failure from hanging.
PATIENCE_MILLISECONDS = 30_000
PASSWORD = "a password of some length"


@contextmanager
def serving(team, path):
    server = make_server("127.0.0.1", 0, None, threaded=True)
    base_url = f"http://127.0.0.1:{server.port}{path}"
    team.configure(app={"base_url": base_url})

    def application(environ, start_response):
        # `configure` replaces the app. Asking anew for each style sheet would double a test's time.
        team.app.config["SEND_FILE_MAX_AGE_DEFAULT"] = 3600
        return team.app(environ, start_response)

    server.app = application
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield base_url
    finally:
        server.shutdown()
        thread.join()


class Dashboard:
    """Finds things by the words that a person reads. A step returns once its page has loaded."""

    def __init__(self, team, page, base_url):
        self.team, self.page, self.base_url = team, page, base_url
        self.main = page.get_by_role("main")
        page.set_default_timeout(PATIENCE_MILLISECONDS)

    def invitation(self, email):
        db.session.rollback()
        return create_invitation(require_member(email))

    def sign_in(self, email, password=""):
        if not password:
            cookie = session_cookie(self.team, email)
            self.page.context.add_cookies([{"name": cookie.pop("key"), **cookie}])
            self.open("/")
            return
        self.page.goto(self.invitation(email))
        self.fill({"New password": password})
        self.send("Sign in")

    def open(self, path):
        self.page.goto(self.base_url + path)

    def follow(self, name, within=None):
        with self.page.expect_navigation():
            (within or self.main).get_by_role("link", name=name).click()

    def go_to(self, name):
        self.follow(name, self.page.get_by_role("navigation", name="Main"))

    def unfold(self, summary, within=None):
        (within or self.main).locator("summary", has_text=summary).click()

    def field(self, label, within=None):
        return (within or self.main).get_by_label(label, exact=True).filter(visible=True)

    def fill(self, values, within=None):
        for label, value in values.items():
            self.field(label, within).fill(value)

    def choose(self, label, option):
        self.field(label).select_option(label=option)

    def tick(self, label, within=None):
        (within or self.main).get_by_label(label).check()

    def send(self, button, within=None):
        with self.page.expect_navigation():
            (within or self.main).get_by_role("button", name=button).click()

    def upload(self, label, name, text):
        file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
        self.field(label).set_input_files(file)

    def bug(self, bug_id):
        return self.main.locator(f"[data-bug='{bug_id}']")

    def shows(self, text, selector=None):
        expect(self.main.locator(selector) if selector else self.main).to_contain_text(text)

    def says(self, text):
        expect(self.main.get_by_role("status")).to_contain_text(text)

    def sync(self):
        db.session.rollback()
        self.team.catch_up()
