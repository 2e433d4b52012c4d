import io
from datetime import date

import pytest
import sqlalchemy as sa

from tests.support.team import ALICE, BOB, CORY, ERIN
from tests.support.visitor import Visitor
from triage.core.db import db
from triage.core.mail.channel import send_due_emails
from triage.people.accounts.members import member_by_email, require_member
from triage.people.pool.absences import add_absence
from triage.people.pool.planning import save_plan
from triage.people.pool.roster.actions import current_roster
from triage.people.pool.roster.roster_file import RosterEntry
from triage.people.pool.terms import all_iterations

ROSTER = f"name,email,capacity\nAlice,{ALICE},5\nErin,{ERIN},1\n"


@pytest.fixture
def cory(team):
    return Visitor(team, CORY)


def page_of(email):
    return f"/pool/members/{member_by_email(email).id}"


def submit(page, label, **typed):
    """Sends ticked boxes alone, as a browser does."""
    for box in page.html.select("input[type=checkbox]:not([checked])"):
        box.decompose()
    return page.submit(label, **typed)


def upload(visitor, content, **fields):
    file = (io.BytesIO(content.encode()), "roster.csv")
    return submit(visitor.open("/pool/import"), "Preview", file=file, **fields)


def test_a_member_enters_their_own_absence_and_the_pool_page_shows_it(team):
    alice = Visitor(team, ALICE)
    page = alice.open("/pool/absences").submit("Add", last_day="2026-03-02", stand_in=BOB)
    assert (page.status, page.text_of("option[selected]")) == (422, "Bob")
    assert page.submit("Add", last_day="2026-03-14", member=BOB).status == 422
    page = page.submit("Add", last_day="2026-03-14", stand_in=BOB)
    assert "Away until 14 Mar 2026" in alice.open("/pool").text
    assert "Stand-in: Bob" in alice.open("/pool").text
    assert "End now" not in Visitor(team, BOB).open("/pool/absences").buttons
    assert "Nobody is away" in page.submit("End now").text


def test_an_admin_adds_edits_and_invites_a_member_under_a_sub_path(team, mailbox):
    team.configure(app={"base_url": "http://127.0.0.1:5000/perf"})
    new = Visitor(team, CORY).open("/perf/pool/members/new")
    page = submit(new, "Add", name="Erin", email="erin", capacity="many", components="Core::A")
    assert (page.status, len(page.html.select(".field-error"))) == (422, 2)
    page = submit(page, "Add", email=ERIN, capacity="1")
    pool = submit(page, "Save", roles=["profiler", "triager"], mentor=ALICE, login="ee")
    assert "Profiler, triager Core::A · Mentor: Alice 0 of 1" in pool.text
    assert require_member(ERIN).login == "ee"
    page.submit("Send an invitation")
    send_due_emails()
    assert "/perf/invitation/" in mailbox.text_for(ERIN)


def test_adding_does_not_overwrite_a_member(cory):
    page = submit(cory.open("/pool/members/new"), "Add", name="Other", email=ALICE)
    assert "Alice has this email already" in page.text


def test_deactivating_ends_access_and_reactivating_restores_the_conditions(team, cory):
    team.add_members(RosterEntry("Alice", ALICE, ("Core::Layout",), capacity=4))
    alice, before = Visitor(team, ALICE), current_roster()
    page = cory.open(page_of(ALICE)).submit("Deactivate")
    assert alice.open("/pool").path == "/sign-in"
    assert "Former members: Alice" in cory.open("/pool").text
    page.submit("Reactivate")
    assert current_roster() == before


def test_the_last_admin_cannot_lock_everyone_out(cory):
    before = current_roster()
    for page in (
        cory.open(page_of(CORY)).submit("Deactivate"),
        submit(cory.open(page_of(CORY)), "Save", roles="triager"),
        upload(cory, ROSTER, replace="y"),
    ):
        assert "without an admin" in page.text
    assert current_roster() == before


def test_a_queue_is_reassigned_with_a_reason(team, cory):
    bug = team.assigned_bug()
    page = cory.open(page_of(ALICE)).submit("Reassign", to=BOB)
    assert (page.status, page.text_of(".field-error")) == (422, "Enter the reason.")
    assert "1 bug went to Bob" in page.submit("Reassign", to=BOB, reason="Leaves.").text
    assert team.state(bug) == ("assigned", BOB)


def test_an_upload_changes_nothing_until_its_preview_is_confirmed(cory):
    before = current_roster()
    preview = upload(cory, ROSTER)
    assert ("capacity 2 → 5" in preview.text, current_roster()) == (True, before)
    assert "Imported the roster, with 2 changes" in preview.submit("Import").text
    assert require_member(ERIN).name == "Erin"


def test_a_preview_that_is_out_of_date_is_shown_afresh(team, cory):
    preview = upload(cory, ROSTER)
    team.add_members(RosterEntry("Alice", ALICE, capacity=9))
    page = preview.submit("Import")
    assert (page.status, member_by_email(ERIN)) == (409, None)
    assert "capacity 9 → 5" in page.text
    assert page.submit("Import").path == "/pool"


def test_a_faulty_upload_names_its_row(cory):
    page = upload(cory, ROSTER + "Zoe,zoe,1\n")
    assert (page.status, member_by_email(ERIN)) == (422, None)
    assert "Row 4: 'zoe' is not a valid email" in page.text


def test_the_upload_alone_takes_a_large_request(cory):
    padded = ROSTER + (" " * 999 + "\n") * 4900
    preview = upload(cory, padded)
    done = preview.submit("Import")
    for response in (preview.response, *done.response.history):
        response.request.input_stream.close()  # The test client spools a large body to a file.
    assert done.path == "/pool"
    assert cory.open("/pool/absences").submit("Add", note="x" * 2 * 10**6).status == 413


def test_the_export_keeps_a_formula_as_text(team, cory):
    team.add_members(RosterEntry("=1+1", ALICE))
    assert f"'=1+1,{ALICE}" in cory.open("/pool/roster.csv").response.text


def test_a_key_component_without_cover_is_shown_until_it_is_removed(cory):
    page = upload(cory, "component,representatives\nCore::Layout,\n").submit("Import")
    assert "Core::Layout Remove No representative No representative" in page.text
    assert "No key components" in page.submit("Remove").text


def test_an_iteration_is_proposed_edited_and_started_once(team, cory):
    team.add_members(RosterEntry("Alice", ALICE, ("Core::Graphics", "Core::Layout")))
    bug = team.assigned_bug(component="Core::Graphics")
    submit(cory.open(page_of(BOB)), "Save", candidacies="core::graphics")
    page = cory.open("/pool/iterations/next")
    assert [box.parent.text.strip() for box in page.html.select("[checked]")] == ["Bob", "Alice"]
    assert submit(page, "Save", ends_on="soon").status == 422
    submit(page, "Save", name="Summer", releases="153, 154", **{"seat:Core::Layout": ""})
    table = cory.open("/pool").text_of("[aria-label='Key components'] tbody")
    assert table == "Core::Graphics Alice Bob Core::Layout Alice No representative"

    start, other_tab = (cory.open("/pool/iterations/next/start") for _ in range(2))
    assert "Summer Current 153, 154 4 Mar 2026 to 18 Aug 2026" in submit(start, "Start").text
    assert "started already" in submit(other_tab, "Start").text
    team.catch_up()
    assert (len(all_iterations()), team.state(bug)) == (2, ("assigned", BOB))


def test_only_admins_coordinate(team):
    alice = Visitor(team, ALICE)
    token = alice.open("/pool").html.select_one("[name=csrf_token]")["value"]
    open_to_all = {"pool.index", "pool.iterations.index"}
    rules = [
        rule
        for rule in team.app.url_map.iter_rules()
        if rule.endpoint.startswith("pool.")
        and not (rule.endpoint in open_to_all or rule.endpoint.startswith("pool.absences"))
    ]
    statuses = {
        alice.open(
            rule.build(dict.fromkeys(rule.arguments, 1))[1],
            method="POST" if "POST" in rule.methods else "GET",
            data={"csrf_token": token},
        ).status
        for rule in rules
    }
    assert statuses == {403}


def test_no_pool_page_costs_a_query_per_row(team, cory):
    addresses = ["", "/absences", "/iterations", "/iterations/next", "/iterations/next/start"]
    addresses = [*(f"/pool{address}" for address in addresses), page_of(ALICE)]
    statements = []
    with cory.client.application.app_context():
        sa.event.listen(db.engine, "before_cursor_execute", lambda *call: statements.append(call))

    def queries_with_more_members(numbers):
        for number in numbers:
            team.add_members(
                RosterEntry(f"P{number}", f"p{number}@example.org", (f"Core::{number}",))
            )
            member, day = require_member(f"p{number}@example.org"), date(2026, 3, 4)
            add_absence(member, member, day, day, require_member(BOB))
            team.assigned_bug()
        save_plan(require_member(CORY), "Summer", date(2026, 8, 31), "", {})
        cory.open("/pool")  # Reads the components.
        statements.clear()
        assert {cory.open(address).status for address in addresses} == {200}
        return len(statements)

    assert queries_with_more_members([1]) == queries_with_more_members(range(2, 6))
