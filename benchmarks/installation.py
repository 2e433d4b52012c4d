"""A throwaway installation on the fake Bugzilla, as the tests have it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.team import Team, populate_site
from triage.core.clock import SimulatedClock
from triage.core.db.schema import upgrade_schema
from triage.sandbox.bugzilla import BugzillaSite, FakeBugzilla

A_MONDAY = datetime(2026, 1, 5, tzinfo=UTC)


@contextmanager
def simulated_team(database_url: str = "sqlite:///triage.db") -> Iterator[Team]:
    """Yield a team with no members yet, on a simulated clock."""
    clock = SimulatedClock(A_MONDAY)
    site = BugzillaSite(now=clock.now)
    populate_site(site)
    with (
        TemporaryDirectory() as folder,
        FakeBugzilla(site) as sandbox,
        closing(Team(Path(folder), clock, sandbox, database_url)) as team,
    ):
        upgrade_schema()
        yield team
