"""The statements and requests of an import do not grow with each member."""

import pytest

from tests.support.database import statements_run
from tests.support.team import ALICE, BOB, CAST, CORY
from triage.people.accounts.members import require_member
from triage.people.pool import terms
from triage.people.pool.roster import imports
from triage.people.pool.roster.actions import current_roster, import_roster
from triage.people.pool.roster.checks import roster_warnings
from triage.people.pool.roster.roster_file import Roster, RosterEntry

pytestmark = pytest.mark.postgresql


def people(count, **values):
    return [RosterEntry(f"Person {n}", f"p{n}@example.org", **values) for n in range(count)]


def statements_of_a_life_cycle(count):
    """Add, confirm, change, carry over and remove the members. Count each step's statements."""
    admin, counts = require_member(CORY), []
    steps = [
        (people(count), {"added"}),
        (people(count), set()),
        (people(count, components=("Core::Layout",), capacity=9), {"changed"}),
        ([], {"removed"}),
    ]
    for entries, kinds in steps:
        with statements_run() as statements:
            roster = Roster([*CAST, *entries])
            changes = imports.confirm_upload(admin, roster, replace=True, seen=None)
            terms.start_iteration()
        assert ({change.kind for change in changes}, len(changes)) == (kinds, count * len(kinds))
        assert len(current_roster()) == len(roster.entries)
        counts.append(len(statements))
    return counts


def test_hundreds_of_members_take_as_many_statements_as_two(team):
    statements_of_a_life_cycle(2)  # So that both of the runs below bring former members back.
    few, many = statements_of_a_life_cycle(3), statements_of_a_life_cycle(300)
    assert many == few


def test_removed_members_each_get_a_new_session_key(team):
    members = [require_member(email) for email in (ALICE, BOB)]
    before = {member.session_key for member in members}
    import_roster([entry for entry in CAST if entry.email not in (ALICE, BOB)], replace=True)
    assert len({member.session_key for member in members} | before) == 4


def test_unknown_logins_take_a_few_requests_for_each_hundred(team):
    team.sandbox.site.add_user("p7@example.org")
    team.sandbox.site.add_user("p8@example.org", disabled=True)
    team.sandbox.requests.clear()
    warnings = roster_warnings(people(200))
    assert sum(request.path.endswith("/user") for request in team.sandbox.requests) <= 6
    assert len(warnings) == 199
    assert "account p8@example.org is disabled" in warnings[7]


def test_printing_everyones_invitation_takes_as_many_statements_for_hundreds(team):
    counts = []
    for count in (2, 2, 300):  # The first run also pays for the connection.
        team.add_members(*people(count))
        with statements_run() as statements:
            assert "p1@example.org http" in team.run("user", "invite", "--all", "--print").stdout
        counts.append(len(statements))
    assert counts[2] == counts[1]


def test_a_members_row_is_written_only_if_it_changes(team):
    import_roster(people(2, capacity=3))
    for values, is_written in (({"capacity": 4}, False), ({"login": "other"}, True)):
        with statements_run() as statements:
            assert len(import_roster(people(1, **values))) == 1
        assert any(each.startswith("UPDATE member") for each in statements) == is_written
