"""The factories leave the database and Bugzilla exactly as real syncs do."""

import re
from contextlib import closing

import pytest

from tests.support.database import everything_stored
from tests.support.schemes import SCHEMES
from tests.support.team import ALICE, CAST, RITA, Team, populated_site
from triage.cases.analysis import questions
from triage.cases.enums import Source
from triage.core.clock import SimulatedClock
from triage.core.db.schema import upgrade_schema
from triage.people.accounts.members import require_member
from triage.sandbox.bugzilla import FakeBugzilla


def play(team):
    """Return the state after each stage, and after a real sync at the end."""
    team.approved_bug()
    states = [state_of(team)]
    sent_back, asked = team.analyzed_bug(), team.assigned_bug(assigned_to=ALICE)
    team.send_back(sent_back)
    questions.ask(asked, require_member(ALICE), Source.WEB, question="Which page?")
    team.reassign(sent_back, ALICE)
    team.catch_up()
    states.append(state_of(team))
    team.edit(asked, RITA, "This one.")
    team.site.restrict(sent_back)
    team.wait(days=15)
    team.catch_up()
    states.append(state_of(team))
    assert team.sync().is_complete
    return [*states, state_of(team)]


def state_of(team):
    """Return every row and bug as text, without the random keys and the port."""
    site = team.site
    found = everything_stored()
    found |= {bug: (site.bug(bug), site.comments(bug), site.history(bug)) for bug in site.bug_ids()}
    keys = [row.session_key for row in found["member"]] + [team.sandbox.url]
    pattern = "|".join([*map(re.escape, keys), r"\b[0-9a-f]{16}\b"])
    return {name: re.sub(pattern, "", repr(value)) for name, value in found.items()}


@pytest.mark.parametrize(("kind", "scheme"), [("stock", "tags"), ("mozilla", "impact")])
def test_factories_make_the_rows_and_bugs_that_real_syncs_make(tmp_path, clock, kind, scheme):
    def played(name):
        own_clock, url = SimulatedClock(clock.now()), f"sqlite:///{name}.db"
        with (
            FakeBugzilla(populated_site(kind, own_clock)) as sandbox,
            closing(Team(tmp_path, own_clock, sandbox, url, SCHEMES[scheme])) as team,
        ):
            if name == "real":
                team.catch_up = team.sync
            upgrade_schema()
            team.add_members(*CAST)
            return play(team)

    for real, built in zip(played("real"), played("built"), strict=True):
        assert built == real
