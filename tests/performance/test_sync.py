import sys

import pytest

from benchmarks.sync.outcome import measure
from tests.support.schemes import SCHEMES

pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform != "linux", reason="Peak memory is read from /proc.")
def test_a_tiny_run_takes_in_every_bug_and_counts_each_side(database_url):
    outcome = measure(8, SCHEMES["impact"], database_url, latency=0)
    assert outcome.first.open_cases == 8
    assert outcome.bare_requests < outcome.first_requests < outcome.bug_by_bug_requests
    assert outcome.writes > 0
    assert (outcome.first.rows_written > 8, outcome.quiet.rows_written) == (True, 0)
