import os
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
from flask import has_app_context
from hypothesis import HealthCheck, settings

from tests.support.benchmarks import Bench
from tests.support.database import new_database
from tests.support.mail import Mailbox
from tests.support.pulls import Forge
from tests.support.schemes import SCHEMES
from tests.support.speed import share_compiled_code
from tests.support.team import CAST, Installation, Team, furnished_site
from triage.core.clock import SimulatedClock
from triage.core.db import db, transaction
from triage.core.db.schema import upgrade_schema
from triage.sandbox.bugzilla import Sandbox
from triage.sandbox.github import FakeGitHub

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

A_WEDNESDAY = datetime(2026, 3, 4, 12, tzinfo=UTC)


def pytest_addoption(parser):
    parser.addoption(
        "--database-only", action="store_true", help="Only the tests that get a database."
    )


def pytest_collection_modifyitems(config, items):
    if config.getoption("--database-only"):
        databases = {"database_url", "spare_url"}
        items[:] = [item for item in items if databases & set(item.fixturenames)]


@pytest.fixture(scope="session", autouse=True)
def _shared_code():
    with pytest.MonkeyPatch.context() as patch:
        share_compiled_code(patch)
        yield


@pytest.fixture(autouse=True)
def _no_settings_from_outside(monkeypatch):
    for name in list(os.environ):
        if name.startswith("TRIAGE_") and not name.startswith("TRIAGE_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def _migrated(tmp_path_factory):
    """The address of a database with every table and no row, to be copied."""
    folder = tmp_path_factory.mktemp("migrated")
    with new_database(folder) as url:
        settings = {"app": {"database_url": url}, "bugzilla": {"url": "http://127.0.0.1"}}
        with closing(Installation(folder, SimulatedClock(A_WEDNESDAY), settings)):
            upgrade_schema()
            with transaction():
                db.session.execute(sa.text("DELETE FROM installation"))
            db.session.remove()
        yield url


@pytest.fixture
def database_url(request, tmp_path):
    """An empty database. A team's is a copy, which is quicker than running every migration."""
    original = request.getfixturevalue("_migrated") if "team" in request.fixturenames else None
    with new_database(tmp_path, original) as url:
        yield url


@pytest.fixture
def spare_url(request, tmp_path_factory):
    """A second, empty database: of the kind under test, or of the one given as the parameter."""
    kind = getattr(request, "param", None)
    with new_database(tmp_path_factory.mktemp("spare"), kind=kind) as url:
        yield url
        if has_app_context():  # A team may have moved here, and be closed after it is dropped.
            db.session.remove()


@pytest.fixture
def clock(request):
    if getattr(request, "param", None) == "real time":
        # Other processes go by it, and for them our writes must lie in the past.
        return SimulatedClock(datetime.now(UTC) - timedelta(hours=1))
    return SimulatedClock(A_WEDNESDAY)


@pytest.fixture
def sandbox(request, clock):
    with Sandbox(furnished_site(getattr(request, "param", "stock"), clock)) as running:
        yield running


@pytest.fixture
def team_scheme(request):
    """The default tags, unless `tests.support.schemes.under` says otherwise."""
    return SCHEMES[getattr(request, "param", "tags")]


@pytest.fixture
def words(team_scheme):
    return team_scheme


@pytest.fixture
def team(tmp_path, clock, sandbox, database_url, team_scheme):
    team = Team(tmp_path, clock, sandbox, database_url, team_scheme)
    upgrade_schema()
    team.enrol(*CAST)
    yield team
    team.close()


@pytest.fixture
def mailbox(team):
    with Mailbox() as running:
        team.configure(mail=running.settings)
        yield running


@pytest.fixture
def bench(team):
    return Bench(team)


@pytest.fixture
def forge(team):
    with FakeGitHub(team.clock.now) as hub:
        yield Forge(team, hub)
