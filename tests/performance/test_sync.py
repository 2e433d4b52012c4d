import sys

import pytest

from benchmarks.release.harness.versions import TODAY
from benchmarks.release.sync import measure

pytestmark = pytest.mark.slow


@pytest.mark.skipif(sys.platform != "linux", reason="Peak memory is read from /proc.")
def test_a_tiny_run_takes_in_every_bug_and_counts_the_requests():
    figures = {each.name: each.values[0] for each in measure([TODAY], bugs=8, latency=0)}
    assert figures["First sync on SQLite, bugs left out"] == 0
    assert 0 < figures["Quiet sync, requests"] < figures["First sync on SQLite, requests"]
