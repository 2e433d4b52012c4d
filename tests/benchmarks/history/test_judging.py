import pytest
import sqlalchemy as sa

from tests.support.benchmarks import levels, report
from tests.support.results import result
from triage.benchmarks.history.series import histories_up_to
from triage.benchmarks.uploads.queries import compare_stored
from triage.core.db import db


def test_the_history_is_the_system_s_main_branch_up_to_the_base(bench):
    for number, value in [(1, 1), (2, 2), (3, 3), (3, 5), (3, 10), (6, 6)]:
        bench.upload(report(a=value, b=value), number)
    bench.upload(report(a=77), 4, branch="fix")
    bench.upload(report(a=88), 4, "mac")
    base = bench.upload(report(a=7), 5).report
    wanted = [result("a", 1), result("b", 1, unit="B"), result("new", 1)]
    assert histories_up_to(base, wanted, 3) == {("a", "time"): [2, 5, 7]}


@pytest.mark.parametrize(("system", "basis"), [("linux", "history"), ("mac", "none")])
def test_history_counts_only_within_one_system(bench, system, basis):
    bench.series(a=levels((1, 10)))
    base = bench.upload(report(a=1), 10).report
    head = bench.upload(report(a=1.06), 11, system, branch="fix").report
    (difference,) = compare_stored([base], [head]).differences
    assert (difference.basis, difference.is_severe) == (basis, basis == "history")


def test_more_metrics_cost_no_more_queries(bench):
    def queries(count, number):
        stored = bench.upload(report(**{f"b{n}": 1 for n in range(count)}), number).report
        seen = []

        def note(*arguments):
            seen.append(arguments)

        sa.event.listen(db.engine, "before_cursor_execute", note)
        compare_stored([stored], [stored])
        sa.event.remove(db.engine, "before_cursor_execute", note)
        return len(seen)

    assert queries(1, 1) == queries(300, 2)
