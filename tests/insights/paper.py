"""A history small enough to work out on paper. Day 0 is Wednesday, 4 March; each step is at noon.

day  A (inherited)  B (inherited)  C           D           E       F       G         R
 0   waiting        analyzed
 1                                 tagged      tagged      tagged                    tagged
 2   Alice                         Alice       Bob                                   Bob
 3                                 suggests p1 asks                                  suggests p1
 5 (Monday)         approved p3    approved p1 answered
 6   suggests p3                               suggests p3
 7   p5, undone                                sent back   parked  tagged  tagged    restricted
 8   approved p1                                                           resolved
12 (Monday)                        FIXED       suggests p3
13                  WONTFIX                    approved p3                 reopened
15   today

Z was inherited with its priority. Alice logs 1.5 hours on C; Bob 0.5 on D, and 1 on R.
"""

from datetime import timedelta
from types import SimpleNamespace

from tests.support.team import ALICE, BOB, CORY, RITA, TESS
from triage.cases.analysis import actions, drafts, questions
from triage.cases.enums import Source
from triage.cases.review import undo
from triage.cases.workload import backlog
from triage.insights.aggregation import update_all_sums
from triage.insights.overview import overview
from triage.insights.selection import InsightsFilter
from triage.people.accounts.members import require_member
from triage.people.pool.roster.roster_file import RosterEntry


def figures(**arguments):
    return overview(InsightsFilter(**arguments))


def table(result, key):
    """Each row as one line."""
    figure = next(figure for figure in result.figures if figure.key == key)
    return [" ".join("-" if cell is None else str(cell) for cell in row) for row in figure.rows]


def play(team):
    # Without room, the rotation stays out of it.
    team.add_members(RosterEntry("Alice", ALICE, capacity=0), RosterEntry("Bob", BOB, capacity=0))
    alice, bob, tess, cory = map(require_member, (ALICE, BOB, TESS, CORY))
    start = team.clock.now()

    def on(day):
        team.catch_up()
        update_all_sums()
        team.clock.sleep(start + timedelta(days=day) - team.clock.now())

    a, b, _z = team.file(), team.file("[qf:analyzed]"), team.file("[qf:p3]")
    on(1)
    c, d, e, r = (team.file() for _ in range(4))
    on(2)
    for bug, profiler in ((a, alice), (c, alice), (d, bob), (r, bob)):
        actions.take(bug, profiler, Source.WEB)
    on(3)
    team.analyze(c, priority="p1")
    team.analyze(r, priority="p1")
    questions.ask(d, bob, Source.WEB, question="Which page?")
    for bug, profiler, duration in ((c, alice, "1.5h"), (d, bob, "30m"), (r, bob, "1h")):
        drafts.log_time(bug, profiler, duration)
    on(5)
    team.approve(b, priority="p3")
    team.approve(c)
    team.edit(d, RITA, "The front page.")
    on(6)
    team.analyze(a, priority="p3")
    team.analyze(d, priority="p3", component="Core::Graphics")
    on(7)
    team.approve(a, priority="p5", note="Rare.")
    undo.undo(a, tess, Source.WEB)
    team.send_back(d)
    backlog.apply_backlog_action(
        [e], cory, Source.WEB, measure=backlog.Measure.PARK, reason="Later."
    )
    f, g = team.file(), team.file(component="Firefox::Menus")
    team.site.restrict(r)
    on(8)
    team.approve(a, priority="p1", note="Not so rare.")
    team.edit(g, status="RESOLVED", resolution="WORKSFORME")
    on(12)
    team.edit(c, status="RESOLVED", resolution="FIXED")
    team.analyze(d, priority="p3", component="Core::Graphics")
    on(13)
    team.edit(b, status="RESOLVED", resolution="WONTFIX")
    team.approve(d)
    team.edit(g, status="CONFIRMED")
    on(15)
    return SimpleNamespace(a=a, b=b, c=c, d=d, e=e, f=f, g=g, r=r)
