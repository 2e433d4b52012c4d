"""The `team` fixture's class: an installation with fixed members and a fake Bugzilla."""

import json
from contextlib import ExitStack
from datetime import timedelta
from itertools import islice, product

import pytest
from click.testing import CliRunner

from tests.support import factories
from tests.support.schemes import SCHEMES
from triage.app import build_app
from triage.cases import queries
from triage.cases.analysis.actions import analyze
from triage.cases.enums import Source
from triage.cases.review import actions
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.sync.service import sync_now
from triage.cases.workload.backlog import reassign
from triage.cases.writes import CHANNEL
from triage.cli import main
from triage.core.db import db
from triage.core.outbox import store
from triage.people.accounts.members import require_member
from triage.people.accounts.models import Role
from triage.people.pool.roster.actions import import_roster
from triage.people.pool.roster.roster_file import RosterEntry
from triage.sandbox.bugzilla import BugzillaSite
from triage.secret_rotation import watch_secrets
from triage.settings import load_settings

ALICE, BOB = "alice@example.org", "bob@example.org"  # Profilers.
TESS, CORY = "tess@example.org", "cory@example.org"  # The triager and the admin.
RITA, ERIN = "rita@example.org", "erin@example.org"  # A reporter and an engineer; no members.
BOT, NOBODY, LAYOUT_OWNER = "bot@example.org", "nobody@mozilla.org", "layout-owner@example.org"
NETWORK_OWNER = "network-owner@example.org"
KEY = f"sandbox-{BOT}"
TAG = "[qf:needs-analysis]"
ONE_BUG = r"/rest/bug/\d+"
REFUSED = (400, '{"error": true, "code": 115, "message": "You may not change this."}')

SITES = ("stock", "mozilla", "red_hat")
on_both_sites = pytest.mark.parametrize("sandbox", ["stock", "mozilla"], indirect=True)
on_every_site = pytest.mark.parametrize("sandbox", SITES, indirect=True)
on_red_hat = pytest.mark.parametrize("sandbox", ["red_hat"], indirect=True)
on_mozilla = pytest.mark.parametrize("sandbox", ["mozilla"], indirect=True)

CAST = [
    RosterEntry("Alice", ALICE),
    RosterEntry("Bob", BOB),
    RosterEntry("Tess", TESS, roles=(Role.TRIAGER,)),
    RosterEntry("Cory", CORY, roles=(Role.ADMIN,)),
]


def populate_site(site):
    for login in (ALICE, BOB, TESS, CORY, RITA, ERIN, BOT):
        site.add_user(login)
    for component in ("Performance", "Graphics", "DOM: Core & HTML"):
        site.add_component("Core", component)
    site.add_component("Core", "Layout", default_assignee=LAYOUT_OWNER)
    for component in ("Untriaged", "Menus"):
        site.add_component("Firefox", component)


def populated_site(kind, clock):
    site = BugzillaSite(now=clock.now, mozilla=kind == "mozilla", red_hat=kind == "red_hat")
    populate_site(site)
    if site.store.red_hat:
        site.add_sub_component("Core", "kernel", "Networking", default_assignee=NETWORK_OWNER)
        site.add_sub_component("Core", "kernel", "Storage")
    return site


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    return json.dumps(value)


def other_keys():
    """Yield other keys of our account. The fake server ignores the case of the login in a key."""
    spellings = product(*(dict.fromkeys((letter, letter.upper())) for letter in BOT))
    return (f"sandbox-{''.join(letters)}" for letters in islice(spellings, 1, None))


class Installation:
    """Holds an application context open, so that tests call actions as a command would."""

    def __init__(self, folder, clock, settings):
        self.folder, self.clock = folder, clock
        self.config = folder / "config.toml"
        self._sections = {
            "app": {"secret_key": "long enough not to be guessed at"},
            "profiles": {"allowed_hosts": []},
        }
        self._open = ExitStack()
        self.configure(**settings)

    def configure(self, **sections):
        """Change settings, and restart."""
        self.save_settings(**sections)
        self.close()
        self.app = self.another_process()
        self._open.enter_context(self.app.app_context())

    def save_settings(self, **sections):
        for name, values in sections.items():
            self._sections[name] = self._sections.get(name, {}) | values
        self.config.write_text(
            "".join(
                f"[{name}]\n" + "".join(f"{k} = {as_toml(v)}\n" for k, v in values.items())
                for name, values in self._sections.items()
            )
        )

    def another_process(self):
        app = build_app(load_settings(self.config), self.clock)
        watch_secrets(app, self.config)
        with app.app_context():
            self._open.callback(db.engine.dispose)
        return app

    def close(self):
        self._open.close()

    def wait(self, **duration):
        self.clock.sleep(timedelta(**duration))

    def run(self, *arguments, stdin=None):
        db.session.rollback()  # On PostgreSQL, an open read holds up a change of the tables.
        arguments = ["--config", self.config, *arguments]
        result = CliRunner().invoke(
            main, list(map(str, arguments)), input=stdin, obj=self.clock, catch_exceptions=False
        )
        db.session.rollback()
        return result

    def sync(self, **options):
        self.wait(seconds=2)
        return sync_now(**options)

    def add_members(self, *entries, replace=False):
        import_roster(entries, replace=replace)

    def case(self, bug_id):
        db.session.rollback()
        return queries.find_case(bug_id)

    def state(self, bug_id):
        case = self.case(bug_id)
        return case.state.value, case.profiler and case.profiler.email

    def events(self, bug_id):
        return [(e.kind.value, e.actor_name) for e in queries.history_of(self.case(bug_id))]

    def writes(self, bug_id):
        db.session.rollback()
        return store.all_messages(CHANNEL, str(bug_id))

    def write_states(self, bug_id):
        return [(write.intent["step"], write.state.value) for write in self.writes(bug_id)]

    def analyze(self, bug_id, by=None, **fields):
        member = require_member(by or self.case(bug_id).profiler.email)
        defaults = {"component": "Core::Layout", "next_steps": "Cache the style."}
        defaults["priority"] = current_scheme().choices[0]
        return analyze(bug_id, member, Source.WEB, **defaults | fields)

    def approve(self, bug_id, by=TESS, **fields):
        return actions.approve(bug_id, require_member(by), Source.WEB, **fields)

    def send_back(self, bug_id, by=TESS, reason="Which function?"):
        return actions.send_back(bug_id, require_member(by), Source.WEB, reason=reason)

    def reassign(self, bug_id, to, by=CORY, reason="Knows the code."):
        member, profiler = require_member(by), require_member(to)
        return reassign(bug_id, member, Source.WEB, to=profiler, reason=reason)


class Team(Installation):
    def __init__(self, folder, clock, sandbox, database_url, words=SCHEMES["tags"]):
        self.sandbox, self.site, self.words = sandbox, sandbox.site, words
        if "field" in words.settings:
            values = [words.needs_analysis, words.analyzed, *words.ratings.values()]
            self.site.add_custom_field(words.field, values)
        settings = {
            "app": {"database_url": database_url},
            "bugzilla": {"url": sandbox.url, "api_key": KEY, "write": True},
            "scheme": words.settings,
        }
        super().__init__(folder, clock, settings)

    def file(self, whiteboard=None, component="Core::Performance", **fields):
        """File a bug. Without `whiteboard`, it is marked as needing an analysis."""
        self.wait(seconds=1)
        product, name = component.split("::")
        defaults = {"summary": "Scrolling is slow", "creator": RITA}
        if whiteboard is None:
            defaults[self.words.field] = self.words.needs_analysis
        else:
            defaults["whiteboard"] = whiteboard
        return self.site.add_bug(product=product, component=name, **defaults | fields)

    def edit(self, bug_id, by=ERIN, comment=None, **fields):
        """Edit the bug in Bugzilla, as a person would."""
        self.wait(seconds=2)
        self.site.edit(bug_id, by, **fields, **({"comment": {"body": comment}} if comment else {}))

    def mark(self, bug_id, value, by=ERIN, **fields):
        """Set the scheme's field in Bugzilla, as a person would."""
        self.edit(bug_id, by, **{self.words.field: value}, **fields)

    def catch_up(self):
        """Reach the state that `sync` would, in less time. Injected faults need a real sync."""
        if self.sandbox.has_faults:
            self.sync()
        else:
            self.wait(seconds=2)
            factories.catch_up(self.sandbox)

    def assigned_bug(self, *arguments, **fields):
        bug_id = self.file(*arguments, **fields)
        self.catch_up()
        return bug_id

    def analyzed_bug(self, *arguments, **fields):
        bug_id = self.assigned_bug(*arguments, **fields)
        self.analyze(bug_id)
        self.catch_up()
        return bug_id

    def approved_bug(self, *arguments, **fields):
        bug_id = self.analyzed_bug(*arguments, **fields)
        self.approve(bug_id)
        self.catch_up()
        return bug_id

    def shown(self, bug_id):
        """Return the scheme's field, the assignee and the needinfo requestees."""
        bug = self.site.bug(bug_id)
        return (
            bug[self.words.field],
            bug["assigned_to"],
            [flag["requestee"] for flag in bug["flags"]],
        )

    def our_comments(self, bug_id):
        return [c["text"] for c in self.site.comments(bug_id) if c["creator"] == BOT]

    def requests(self, method):
        return [request for request in self.sandbox.requests if request.method == method]
