"""Plays one year with one way of picking profilers, and collects the results."""

from dataclasses import dataclass

import sqlalchemy as sa

from benchmarks.installation import simulated_team
from benchmarks.year.audit import Audit
from benchmarks.year.picks import PICKS
from benchmarks.year.play import Year
from benchmarks.year.script import Script, draw_script
from triage.cases.enums import EventKind
from triage.cases.models import Assignment, Event
from triage.core.db import db
from triage.insights.aggregation import update_all_sums
from triage.insights.overview import Totals, overview
from triage.insights.selection import InsightsFilter


@dataclass(frozen=True)
class Outcome:
    audit: Audit
    totals: Totals
    reminders: int
    # Of the bugs filed in a key component, the share first given to a representative.
    share_to_representatives: float

    @property
    def keeps_promises(self) -> bool:
        audit = self.audit
        faults = audit.orphans or audit.over_capacity or audit.given_while_away
        return not faults and audit.widest_lead <= 1


def play_year(
    pick: str, seed: int, weeks_per_iteration: int, database_url: str = "sqlite:///triage.db"
) -> Outcome:
    script = draw_script(seed, weeks_per_iteration)
    with simulated_team(database_url) as team, PICKS[pick](seed):
        year = Year(team, script)
        year.play()
        update_all_sums()
        reminders = sa.select(sa.func.count()).where(Event.kind == EventKind.REMINDED)
        return Outcome(
            audit=year.audit,
            totals=overview(InsightsFilter(period="all")).totals,
            reminders=db.session.scalar(reminders),
            share_to_representatives=_share_to_representatives(year, script),
        )


def _share_to_representatives(year: Year, script: Script) -> float:
    seats = {(p.entry.email, name) for p in script.profilers for name in p.entry.components}
    latest_first = db.session.scalars(sa.select(Assignment).order_by(Assignment.id.desc()))
    first_profilers = {each.bug_id: each.member.email for each in latest_first}
    given = [(email, year.bugs[id_].arrival.component) for id_, email in first_profilers.items()]
    key_components = {name for _, name in seats}
    matches = [pair in seats for pair in given if pair[1] in key_components]
    return sum(matches) / len(matches)
