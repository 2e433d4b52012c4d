"""Looks for each acknowledged action, in the database and in Bugzilla."""

from collections import Counter

import sqlalchemy as sa

from benchmarks.load.client import Action
from tests.support.team import Team
from triage.cases.analysis.models import Analysis, TimeSpent
from triage.cases.models import Decision
from triage.core.db import db


def not_stored_once(actions: list[Action]) -> int:
    db.session.rollback()
    stored: Counter[Action] = Counter()
    for form, query in {
        "analysis": sa.select(Analysis.bug_id, Analysis.next_steps),
        "approval": sa.select(Decision.bug_id, Decision.reason),
        "time": sa.select(TimeSpent.bug_id, sa.literal("")),
    }.items():
        stored.update(Action(form, *row) for row in db.session.execute(query))
    return sum(abs(stored[action] - times) for action, times in Counter(actions).items())


def not_shown_once(team: Team, actions: list[Action]) -> int:
    """Count actions without exactly one comment, or whose final tag is missing."""
    written = [action for action in actions if action.text]
    last = {action.bug_id: action for action in written}
    tags = {"analysis": "[qf:analyzed]", "approval": "[qf:p1]"}

    def is_shown(action: Action) -> bool:
        comments = sum(action.text in comment for comment in team.our_comments(action.bug_id))
        return comments == 1 and team.shown(action.bug_id)[0] == tags[last[action.bug_id].form]

    return sum(not is_shown(action) for action in written)
