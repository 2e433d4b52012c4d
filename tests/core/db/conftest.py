"""A database in which every table has rows."""

import pytest

from tests.core.db.filling import fill_empty_tables
from tests.support.team import ALICE, BOB
from triage.core.db import db, transaction
from triage.insights.aggregation import update_all_sums
from triage.people.accounts.members import require_member


@pytest.fixture
def filled(team):
    """Real work where that is quick to have, and made-up rows in every other table."""
    team.approve(team.analyzed_bug(summary="Défilement lent 🐌 100% \\N 'quoted'"))
    update_all_sums()
    with transaction():
        require_member(ALICE).mentor_id = require_member(BOB).id  # It refers to a later row.
        fill_empty_tables(db.session.connection())
    return team
