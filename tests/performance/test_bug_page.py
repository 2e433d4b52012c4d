"""A bug's page takes at most 8 statements for anyone, and what it remembers is never stale."""

import pytest

from tests.support.benchmarks import levels
from tests.support.database import statements_run
from tests.support.evidence import attach, run_jobs
from tests.support.mentors import give_mentor
from tests.support.team import ALICE, BOB, CORY, RITA, TESS
from tests.support.visitor import Visitor
from triage.benchmarks.alerts import actions as alerts
from triage.cases.analysis import drafts, questions
from triage.cases.enums import Source
from triage.cases.review.undo import undo
from triage.core.db import db, transaction
from triage.evidence.hints.models import BugSimilarity, Hint
from triage.people.accounts.members import require_member
from triage.people.pool.absences import add_absence

pytestmark = pytest.mark.postgresql

# Starting the transaction, the session and the sidebar; the case and its evidence.
STATEMENTS = 5
# The alerts, and their charts.
STATEMENTS_FOR_ALERTS = 2
IMPACT = "affects-browser=startup"


def open_counted(visitor, bug, most=STATEMENTS):
    visitor.open(f"/bugs/{bug}")  # Connects, reads the components and notes the look.
    with statements_run() as statements:
        page = visitor.open(f"/bugs/{bug}")
    assert page.status == 200
    assert 3 < len(statements) <= most
    return page


@pytest.fixture
def visitors(team):
    return [Visitor(team, email) for email in (ALICE, TESS, CORY)]


def test_it_takes_few_statements_in_each_state_and_role(team, visitors):
    def texts():
        return [open_counted(visitor, bug).text for visitor in visitors]

    bug = team.assigned_bug(assigned_to=ALICE)
    assert ["Your analysis" in text for text in texts()] == [True, False, False]
    questions.ask(bug, require_member(ALICE), Source.WEB, question="On which page?")
    team.catch_up()
    assert all("Waiting for rita" in text for text in texts())
    team.analyze(bug)
    team.catch_up()
    assert ["Approve as" in text for text in texts()] == [False, True, False]
    team.approve(bug)
    team.catch_up()
    assert ["Undo the decision" in text for text in texts()] == [False, True, False]
    undo(bug, require_member(TESS), Source.WEB)  # Bugzilla still shows the approval.
    assert all("undid the decision" in text for text in texts())


def test_it_takes_no_more_for_a_bug_that_has_everything(team, bench, visitors):
    alice, tess, cory = visitors
    earlier = [team.analyzed_bug(assigned_to=BOB) for _ in range(2)]
    bug = team.assigned_bug(assigned_to=ALICE)
    give_mentor(ALICE, BOB)
    for number in range(3):
        attach(team, bug, name=f"profile-{number}.txt")
        team.edit(bug, RITA, f"See https://share.firefox.dev/a{number}")
        team.analyze(bug, impact=IMPACT, priority="", next_steps=f"Attempt {number}.")
        team.send_back(bug, reason=f"Objection {number}.")
    run_jobs(team)
    drafts.save_draft(bug, require_member(ALICE), {"next_steps": "Perhaps.", "impact": IMPACT})
    drafts.log_time(bug, require_member(ALICE), "45m")
    with transaction():
        hint = {"product": "Core", "component": "Graphics", "strength": 0.5, "evidence": "Words"}
        db.session.add(Hint(bug_id=bug, **hint))
        for other in earlier:
            db.session.merge(BugSimilarity(bug_id=bug, other_id=other, score=0.9))

    page = open_counted(alice, bug)
    for text in (
        "Sent back by Tess Objection 2.",
        "Attempt 0.",
        "Perhaps.",
        "What the profile shows",
        "Core::Graphics 50% sure",
        "90% alike Analysis by Bob",
        "Your time: 45 min",
        "Tell Bob",
    ):
        assert text in page.text
    assert page.text_of("#impact-score").startswith("Impact ")
    assert open_counted(cory, bug).text_of("#to") == "Bob (0 of 2)"

    bench.series(startup=levels((1, 20), (1.1, 20), (1.3, 12)))
    for alert in bench.alerts():
        alerts.link(alert.id, require_member(TESS), bug=str(bug))
    for visitor in (alice, tess, cory):
        page = open_counted(visitor, bug, STATEMENTS + STATEMENTS_FOR_ALERTS)
        assert len(page.html.select("[data-alert] .chart")) == 2


def test_remembered_forms_carry_the_tokens_of_each_visit(team):
    def tokens(page):
        forms = page.html.select("main form[method=post]")
        assert len(forms) > 5
        (pair,) = {
            tuple(form.select_one(f"[name={name}]")["value"] for name in ("csrf_token", "form_key"))
            for form in forms
        }
        return pair

    bug = team.assigned_bug(assigned_to=ALICE, description="<!-- tokens -->")
    first = Visitor(team, ALICE)
    second = first.twin()  # The same process.
    second.sign_in(ALICE)
    pages = [visitor.open(f"/bugs/{bug}") for visitor in (first, second)]
    assert not set(tokens(pages[0])) & set(tokens(pages[1]))
    assert "<!-- tokens -->" in pages[1].text_of("#discussion")
    assert "Your time: 45 min" in pages[1].submit("Log", duration="45m").text


def test_a_refused_form_leaves_no_trace_on_the_next_view(team):
    bug = team.assigned_bug(assigned_to=ALICE)
    alice = Visitor(team, ALICE)
    page = alice.open(f"/bugs/{bug}")
    assert page.submit("Log", duration="all day").holds("all day")
    assert alice.open(f"/bugs/{bug}").text == page.text


def test_it_offers_the_pool_while_the_mentor_is_away(team):
    bug = team.assigned_bug(assigned_to=ALICE)
    give_mentor(ALICE, BOB)
    alice = Visitor(team, ALICE)
    assert "Tell Bob" in alice.open(f"/bugs/{bug}").buttons
    bob, today = require_member(BOB), team.clock.now().date()
    add_absence(bob, bob, today, today)
    page = alice.open(f"/bugs/{bug}")
    assert "Tell the other profilers" in page.buttons
    assert "Your mentor is Bob" in page.text
