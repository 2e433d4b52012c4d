"""The pages' benchmark at a small size, and its promise in SQLite's steps in place of time."""

from functools import partial

import pytest
import sqlalchemy as sa

from benchmarks.pages.__main__ import measure
from benchmarks.pages.filling import fill
from benchmarks.pages.visits import visits
from jobs import delivery, digest, insights, notifications
from tests.support.program import Program
from tests.support.team import CORY
from tests.support.visitor import Visitor
from triage.cases.analysis.questions import expire_questions
from triage.cases.enums import State
from triage.cases.follow_up.actions import follow_up_overdue
from triage.cases.follow_up.unowned import return_unowned
from triage.cases.models import Case
from triage.core.db import Base, db, transaction
from triage.core.db.queries import COUNT_LIMIT
from triage.insights.aggregation import update_all_sums

pytestmark = pytest.mark.slow

PAGES = (
    "/backlog", "/intake", "/intake/lingering", "/meeting/1/minutes", "/pool", "/pool/members/1",
    "/writes", "/insights/me", "/bugs?state=closed&sort=changed", "/bugs?state=all&sort=newest",
)  # fmt: skip
API_LISTS = ("/cases", "/cases?state=all", "/review", "/review/unowned", "/approved")
JOBS = (
    delivery.run_emails, delivery.run_chat, digest.run, insights.run, notifications.run,
    expire_questions, return_unowned, follow_up_overdue,
)  # fmt: skip


def test_the_benchmark_s_sums_are_those_of_its_cases(team):
    def by_component():
        query = "SELECT product, component, grain, owner, measure, day, key, amount"
        query += " FROM insight_sum JOIN insight_scope ON id = scope_id"
        return set(db.session.execute(sa.text(query)))

    fill(team, 170)
    derived = by_component()
    update_all_sums(rebuild=True)
    assert len(derived) > 1000
    assert by_component() == derived
    pages = visits(team)
    assert measure([pages], rounds=2).keys() == pages.keys()


def repeat_the_closed_cases():
    """Under negative numbers, with all their rows. Return how many there are."""
    closed = sa.select(Case.bug_id).where(Case.state == State.CLOSED, Case.bug_id > 0)
    numbers = ("id", "bug_id", "analysis_id", "decision_id", "message_id")
    with transaction():
        for name in (
            "outbox",
            "mirror_bug",
            "bug_case",
            "assignment",
            "question",
            "analysis",
            "decision",
            "event",
        ):
            table = Base.metadata.tables[name]
            values = {c.name: -c if c.name in numbers else c for c in table.c}
            bug_id = table.c.get("bug_id", table.c.get("id"))
            if name == "outbox":
                bug_id = sa.cast(table.c.order_key, sa.Integer)
                values |= {key: "-" + table.c[key] for key in ("order_key", "unique_key")}
            rows = sa.select(*values.values()).where(bug_id.in_(closed))
            db.session.execute(table.insert().from_select(list(values), rows))
        return len(db.session.scalars(closed).all())


def test_no_page_or_frequent_job_reads_more_as_closed_cases_pile_up(team, steps_of):
    def show(address):
        assert cory.open(address).status == 200

    fill(team, 1400)
    cory, program = Visitor(team, CORY), Program(team, CORY)
    works = {address: partial(show, address) for address in PAGES}
    works |= {f"API {address}": partial(program.get, address) for address in API_LISTS}
    works |= {f"{job.__module__}.{job.__name__}": job for job in JOBS}
    for work in works.values():
        work()  # Whatever was due is done.
    works |= visits(team)
    works["a scan"] = lambda: db.session.scalar(sa.select(sa.func.max(Case.round)))

    def measure_all():
        return {name: steps_of(work) for name, work in works.items()}

    before = measure_all()
    added = repeat_the_closed_cases()
    assert added > COUNT_LIMIT
    growth = {name: steps - before[name] for name, steps in measure_all().items()}
    # Passing a row takes several steps.
    assert {name: more for name, more in growth.items() if more > 2 * added}.keys() == {"a scan"}
