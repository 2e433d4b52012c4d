"""The queue and the list take at most 8 statements, and read no write of a bug they do not show."""

import pytest

from tests.support.database import statements_run
from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY, RITA, TESS
from tests.support.visitor import Visitor
from triage.cases.analysis import drafts, questions
from triage.cases.enums import Source
from triage.cases.writes import CHANNEL
from triage.core.db import transaction
from triage.core.outbox import store
from triage.people.accounts.members import require_member

MOST_STATEMENTS = 8
HELD_WRITES = 2000


@pytest.fixture
def busy_team(team):
    """Alice has bugs in each state, with news and a draft. Bob has only one that is asking."""
    alice = Visitor(team, ALICE)
    returned, drafted, analyzed, asking = (team.assigned_bug(assigned_to=ALICE) for _ in range(4))
    questions.ask(asking, require_member(ALICE), Source.WEB, question="Where?")
    drafts.save_draft(drafted, require_member(ALICE), {"next_steps": "Perhaps."})
    for bug in (returned, analyzed):
        alice.open(f"/bugs/{bug}")
        team.analyze(bug)
    team.send_back(returned)
    team.edit(returned, RITA, "It is still slow.")
    bobs = team.assigned_bug(assigned_to=BOB)
    questions.ask(bobs, require_member(BOB), Source.WEB, question="When?")
    Visitor(team, BOB).open(f"/bugs/{bobs}")
    return team


@pytest.mark.postgresql
def test_the_queue_and_the_list_take_few_statements(busy_team):
    lists = ["/bugs", "/bugs?state=all&sort=priority", "/bugs?q=slow&component=Core::*&overdue=1"]
    for email, paths in {ALICE: ["/", *lists], BOB: ["/"], CORY: lists}.items():
        visitor = Visitor(busy_team, email)
        visitor.open("/bugs")  # Connects, and reads the components.
        for path in paths:
            with statements_run() as statements:
                assert visitor.open(path).status == 200
            assert 3 < len(statements) <= MOST_STATEMENTS, (email, path)


def test_no_page_reads_the_held_writes_of_other_bugs(busy_team, steps_of):
    alice, tess = Visitor(busy_team, ALICE), Visitor(busy_team, TESS)
    program = Program(busy_team, TESS)
    works = {
        path: lambda path=path: alice.open(path) for path in ("/", "/bugs/1", "/pool", "/digest")
    }
    works |= {path: lambda path=path: tess.open(path) for path in ("/bugs", "/review", "/intake")}
    works |= {path: lambda path=path: program.get(path) for path in ("/cases", "/cases/1")}
    works["all of them"] = lambda: store.open_messages(CHANNEL)
    before = {name: steps_of(work) for name, work in works.items()}
    intent = busy_team.writes(1)[0].intent
    with transaction():
        for bug_id in range(1000, 1000 + HELD_WRITES):
            store.enqueue(CHANNEL, str(bug_id), intent, held=True)
    grown = {name for name, work in works.items() if steps_of(work) > before[name] + HELD_WRITES}
    assert grown == {"all of them"}
