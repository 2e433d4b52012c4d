"""The digest and the insights count the same arrivals."""

import re

import pytest

from tests.support.team import CORY, TAG, TESS
from triage.cases.enums import Source
from triage.cases.review.intake import actions
from triage.notifications.digests.rendering import digest_for
from triage.people.accounts.members import require_member


def nominated(team):
    return team.assigned_bug("[qf]")


def nominated_and_analyzed(team):
    actions.request_analysis(bug := nominated(team), require_member(TESS), Source.WEB)
    team.catch_up()
    team.analyze(bug)


def nominated_and_tagged_in_bugzilla(team):
    team.mark(nominated(team), TAG)


def analyzed_and_tagged_again(team):
    team.mark(team.assigned_bug("[qf:analyzed]"), TAG)


def rated_at_once(team):
    team.assigned_bug("[qf:p2]")  # It awaits a triager's decision.


def reopened(team):
    team.edit(bug := team.assigned_bug(), status="RESOLVED", resolution="WONTFIX")
    team.catch_up()
    team.edit(bug, status="CONFIRMED", resolution="")


def restricted(team):
    team.site.restrict(team.assigned_bug())


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        (nominated, 0),
        (nominated_and_analyzed, 1),
        (nominated_and_tagged_in_bugzilla, 1),
        (analyzed_and_tagged_again, 1),
        (rated_at_once, 1),
        (reopened, 2),
        (restricted, 0),
    ],
)
def test_both_count_the_same(team, story, expected):
    team.assigned_bug()  # Inherited.
    team.wait(minutes=10)
    team.assigned_bug()  # So that there is a digest.
    story(team)
    team.catch_up()
    in_digest = re.search(r"(\d+) arrived", digest_for(require_member(CORY)).body)
    in_insights = re.search(r"(\d+) arrivals?,", team.run("insights").stdout)
    assert (int(in_digest[1]), int(in_insights[1])) == (expected + 1, expected + 1)
