from tests.support.program import Program
from tests.support.team import ALICE, BOB, CORY
from tests.support.visitor import Visitor


def days(first, last):
    """Of March 2026; today is the 4th."""
    return {"first_day": f"2026-03-{first:02}", "last_day": f"2026-03-{last:02}"}


def add(team, email, first, last, stand_in=""):
    page = Visitor(team, email).open("/pool/absences")
    return page.submit("Add absence", member=email, stand_in=stand_in, **days(first, last))


def test_a_stand_in_who_is_away_on_any_of_the_days_is_refused(team):
    add(team, BOB, 12, 20)
    page = add(team, ALICE, 9, 12, BOB)
    assert "Bob is away from 2026-03-12 to 2026-03-20" in page.text_of(".field-error")
    Program(team, ALICE).post("/absences", 422, stand_in=BOB, **days(20, 22))
    assert add(team, ALICE, 9, 11, BOB).status == 200


def test_a_missing_or_malformed_day_is_refused_at_its_field(team):
    page = Visitor(team, ALICE).open("/pool/absences")
    page = page.submit("Add absence", first_day="soon", last_day="")
    assert page.status == 422
    assert page.text_of("#first_day-remarks") == "Enter the first day, as YYYY-MM-DD."
    assert page.text_of("#last_day-remarks") == "Enter the last day, as YYYY-MM-DD."


def test_a_stand_in_who_goes_away_later_is_flagged(team):
    add(team, ALICE, 9, 13, BOB)
    assert "Bob Away too, 12 Mar 2026 to 20 Mar 2026" in add(team, BOB, 12, 20).text


def test_an_absence_is_edited_by_its_member_or_an_admin(team):
    add(team, BOB, 16, 20)
    alice = add(team, ALICE, 9, 11, BOB).visitor
    page = alice.open("/pool/absences/2")
    assert page.html.select_one("[name=stand_in] [selected]")["value"] == BOB
    assert "Bob is away" in page.submit("Save", stand_in=BOB, last_day="2026-03-16").text
    page = page.submit("Save", stand_in=BOB, last_day="2026-03-13")
    assert "Alice 9 Mar 2026 to 13 Mar 2026 Bob" in page.text
    assert "Only an admin" in Visitor(team, BOB).open("/pool/absences/2").text

    cory = Program(team, CORY)
    changed = cory.answer("PATCH", "/absences/2", first_day="2026-03-10")
    assert changed == {"id": 2, "member": ALICE, "stand_in": BOB, **days(10, 13)}
    assert cory.answer("PATCH", "/absences/2", stand_in=None)["stand_in"] is None
    Program(team, BOB).answer("PATCH", "/absences/2", 422, stand_in=None)
    team.wait(days=10)
    cory.answer("PATCH", "/absences/2", 422, last_day="2026-03-30")
