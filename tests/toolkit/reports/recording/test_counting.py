import shutil

import pytest

from triage.lib.errors import WorkError
from triage.toolkit.reports.recording import counters as counting

needs_valgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="It needs valgrind.")


@pytest.fixture
def no_counters(monkeypatch):
    monkeypatch.setattr(counting, "HARDWARE_EVENTS", ("no-such-event",))


@pytest.fixture
def counters(monkeypatch):
    """The real perf, on events that a virtual machine has too."""
    monkeypatch.setattr(counting, "HARDWARE_EVENTS", ("page-faults", "minor-faults"))
    if not counting.countable_events():
        pytest.skip("perf is missing, or may not count.")


def count(code, iterations=1):
    warnings = []
    return counting.collect_counts(["sh", "-c", code], iterations, 120, warnings.append), " ".join(
        warnings
    )


def loop(turns):
    return f"i=0; while [ $i -lt {turns} ]; do i=$((i + 1)); done"


@needs_valgrind
def test_cachegrind_adds_a_child_once_under_a_name_of_its_own(no_counters):
    alone, warnings = count(loop(2000), iterations=3)
    assert (list(alone), warnings) == (["cachegrind_instructions"], "")
    (once,) = alone["cachegrind_instructions"]
    both, _ = count(f"{loop(2000)}; sh -c '{loop(2000)}'; true")
    # A shell looks up its variables at a cost that depends on its environment.
    assert both["cachegrind_instructions"] == [pytest.approx(2 * once, rel=0.2)]


@needs_valgrind
@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("(:); :", "forks without starting a program"),
        ("exit 4", "under cachegrind failed. It ended with status 4."),
        ("mkfifo up; sh -c 'echo >up; while :; do :; done' & read -r _ <up", "was killed before"),
    ],
)
def test_a_count_that_would_be_wrong_is_absent(no_counters, code, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    counts, warnings = count(code)
    assert counts == {}
    assert words in warnings


def test_without_either_tool_there_is_a_warning(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    counts, warnings = count(":")
    assert counts == {}
    assert "valgrind is missing" in warnings


def test_perf_gives_a_sample_for_each_iteration(counters):
    counts, warnings = count(":", iterations=2)
    assert warnings == ""
    assert {name: len(samples) for name, samples in counts.items()} == {
        "page-faults": 2,
        "minor-faults": 2,
    }
    assert min(counts["page-faults"]) > 10


def test_a_crash_under_perf_gives_no_count(counters):
    with pytest.raises(WorkError, match="The run under perf failed"):
        counting.perf_counts(["sh", "-c", "kill -KILL $$"], ["page-faults"], 120)


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        (
            "# started on Monday\n\n900;;instructions:u;51;100.00;1.5;insn per cycle\n"
            "600;;cycles:u;51;100,00;;",
            {"instructions": 900, "cycles": 600},
        ),
        ("<not supported>;;instructions:u;0;100.00;;\n<not counted>;;cycles:u;0;0.00;;", {}),
        ("0;;instructions:u;51;100.00;;", {}),
        ("900;;instructions:u;51;100.00;;\n300;;cycles:u;25;49.70;;", {"instructions": 900}),
        (
            "100;;cpu_atom/cycles/u;9;18.00;;\n400;;cpu_core/cycles:u/;42;81.00;;",
            {"cycles": 500},
        ),
    ],
)
def test_only_counts_of_the_whole_run_are_read(text, counts):
    assert counting.read_perf_counts(text) == counts
