import pytest

from benchmarks.year.outcome import play_year
from benchmarks.year.picks import ROTATION

pytestmark = pytest.mark.slow


def test_the_rotation_keeps_its_promises_through_four_short_iterations(database_url):
    outcome = play_year(ROTATION, seed=1, weeks_per_iteration=2, database_url=database_url)
    assert outcome.totals.completions > 10
    assert outcome.keeps_promises, outcome.audit


def test_the_audit_catches_a_pick_at_random():
    audit = play_year("At random", seed=1, weeks_per_iteration=2).audit
    assert audit.over_capacity > 0
    assert audit.widest_lead > 1
