"""Sets up the demo's pool: an absence, a mentor, and a component to rotate."""

from datetime import date, timedelta

from triage.core.db import db, transaction
from triage.people.accounts.members import require_member
from triage.people.pool.absences import add_absence
from triage.people.pool.models import Candidacy
from triage.people.pool.terms import change_iteration
from triage.sandbox.demo import cast


def arrange(today: date) -> None:
    with transaction():
        profiler, traveller, newcomer = (
            require_member(entry.email) for entry in (cast.PROFILER, cast.TRAVELLER, cast.NEWCOMER)
        )
        first_day, last_day = today - timedelta(days=1), today + timedelta(days=9)
        add_absence(traveller, traveller, first_day, last_day, stand_in=newcomer)
        newcomer.mentor = profiler
        db.session.add(Candidacy(member_id=newcomer.id, pattern="Core::Layout*"))
        change_iteration(releases="Firefox 150, 151 and 152")
