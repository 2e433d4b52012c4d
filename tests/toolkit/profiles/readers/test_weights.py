"""Each profile is ranked by its own weight, of one event."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import profiles as made
from tests.support.profiles import summary_of
from triage.lib.errors import InputError

HEAP = {"a;small": [900, 20, 1, 8], "a;read": [5, 700, 0, 0], "a;cache": [2, 90, 2, 90]}
HEAP_TYPES = "alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes"


def ranking(summary):
    return [(each.name, each.own) for each in summary.detail.functions if each.own]


def perf(*rows):
    """A row is a command with its thread, a period with its event, a stack, and how many."""
    return "".join(
        made.perf_script([stack] * count, f"{task} {{}}.5: {event}: ")
        for task, event, stack, count in rows
    )


def trace(text):
    """From words such as `B:load:10`, `E::20` and `X:draw:5:3`, whose last number is `dur`."""
    rows = (word.split(":") for word in text.split())
    return [dict(zip(("ph", "name", "ts", "dur"), row, strict=False)) for row in rows]


@pytest.mark.parametrize(
    ("event", "unit"), [("cycles:ppp", "cycles"), ("cpu-clock", "nanoseconds")]
)
def test_perf_goes_by_periods_and_still_counts_samples(event, unit):
    summary = summary_of(
        perf(("a 4", f"1 {event}", "m;start", 6), ("a 4", f"900 {event}", "m;b", 3))
    )
    assert (summary.unit, ranking(summary)) == (unit, [("b", 2700), ("start", 6)])
    assert (summary.thread.samples, summary.thread.top_self) == (9, [("start", 6), ("b", 3)])
    assert "only 9 samples" in summary.findings[0].text


def test_perf_counts_one_event_at_a_time():
    text = perf(("a 4", "9 page-faults:u", "m;grow", 7), ("a 4", "5 cycles:uP", "m;crunch", 2))
    summary = summary_of(text)
    assert (summary.event, ranking(summary)) == ("cycles:u", [("crunch", 10)])
    assert "also has page-faults:u" in summary.notes[0]
    assert ranking(summary_of(text, "page-faults:u")) == [("grow", 63)]
    with pytest.raises(InputError, match="no event x, but page-faults:u and cycles:u"):
        summary_of(text, "x")
    with pytest.raises(InputError, match="names no events"):
        summary_of(made.folded(), "cycles")


def test_two_kinds_of_core_count_one_event_and_two_tracepoints_do_not():
    cores = perf(("a 4", "5 cpu_core/cycles/P", "m", 1), ("a 4", "2 cpu_atom/cycles/P", "m", 1))
    assert ranking(summary_of(cores)) == [("m", 7)]
    points = perf(("a 4", "sched:sched_switch", "m", 2), ("a 4", "sched:sched_wakeup", "m", 1))
    assert (summary_of(points).event, summary_of(points).thread.weight) == ("sched:sched_switch", 2)


@pytest.mark.parametrize(
    ("rows", "busy"),
    [
        ([("sh 3", "3 cycles", "exec", 7), ("mill 4", "900 cycles", "m", 4)], "mill"),
        ([("swapper 0", "900 cycles", "m", 9), ("mill 4", "9 cycles", "m", 1)], "mill"),
        ([("sh 3", "cycles", "m", 7), *((f"cc {n}", "cycles", "m", 5) for n in (4, 5))], "cc"),
        ([("sh 3", "cycles", "m", 70), ("ls 4", "cycles", "m", 5)], "sh"),
    ],
)
def test_the_summary_is_of_the_busy_program(rows, busy):
    assert summary_of(perf(*rows)).thread.name == busy


def test_pprof_goes_by_its_default_sample_type_or_else_its_last():
    assert ranking(summary_of(made.pprof(HEAP, HEAP_TYPES, "alloc_space")))[0] == ("read", 700)
    last = summary_of(made.pprof(HEAP, HEAP_TYPES))
    assert (last.event, ranking(last)) == ("inuse_space", [("cache", 90), ("small", 8)])


def test_pprofs_samples_stay_samples_and_its_delays_are_no_idle_time():
    rows = {"a;poll": [1, 70], "a;b": [3, 20]}
    cpu = summary_of(made.pprof(rows, ("samples/count", "cpu/nanoseconds")))
    assert (cpu.thread.top_self, ranking(cpu)) == ([("b", 3), ("poll", 1)], [("b", 20)])
    delay = summary_of(made.pprof(rows, ("contentions/count", "delay/nanoseconds")))
    assert ranking(delay) == [("poll", 70), ("b", 20)]


def test_callgrind_can_count_another_event():
    summary = summary_of(made.callgrind(["a;b"]), "Dr")
    assert (summary.unit, ranking(summary)) == ("Dr", [("a", 7), ("b", 7)])


def test_firefox_threads_that_count_something_else_are_left_out():
    profile, other = made.processed(), made.processed(name="Allocations")["threads"][0]
    other["samples"] |= {"weightType": "bytes", "weight": [4096] * 10}
    profile["threads"].append(other)
    summary = summary_of(profile)
    assert ([each.name for each in summary.threads], len(summary.notes)) == (["GeckoMain"], 1)


@pytest.mark.parametrize(
    ("events", "weights", "is_unpaired"),
    [
        ("B:a:0:10 E:a:10:10 B:b:30 E:b:45", {"a": 10, "b": 15}, False),
        ("B:a:0:10 X:b:30:5", {"a": 10, "b": 5}, False),
        ("B:a:0 B:b:10 E:a:10 E:b:99", {"a": 10, "b": 89}, False),
        ("B:a:0 B:b:2 E:a:9 E:b:9 X:c:20:1", {"a": 2, "b": 7, "c": 1}, False),
        ("B:a:0 B:b:0 E::5 E::5", {"b": 5}, False),
        ("B:a:0 E:b:5 B:b:5 X:c:6:0 E:a:50", {"a": 50}, False),
        ("X:a:0:10 X:b:5:10", {"a": 5, "b": 10}, False),
        ("X:a:0:10.5 X:b:10:90", {"a": 10, "b": 90}, False),
        ("B:a:0 E:stray:5 E:a:50", {"a": 50}, True),
        ("B:a:0 B:b:1 E:a:10 X:c:90:1", {"a": 1, "b": 9, "c": 1}, True),
    ],
)
def test_begins_and_ends_find_each_other(events, weights, is_unpaired):
    summary = summary_of(trace(events))
    assert (dict(ranking(summary)), len(summary.notes)) == (weights, 1 + is_unpaired)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12)), min_size=1), st.randoms())
def test_a_traces_weight_is_the_time_that_its_calls_cover_in_any_order(calls, random):
    events = trace(" ".join(f"B:f{n}:{at} E:f{n}:{at + dur}" for n, (at, dur) in enumerate(calls)))
    random.shuffle(events)
    covered = {moment for at, dur in calls for moment in range(at, at + dur)}
    assert summary_of(events).thread.weight == len(covered)


def test_spare_weights_are_dropped_only_if_any_would_do():
    profile = made.speedscope(["a", "b"])
    profile["profiles"][0]["weights"] = [2, 2, 2]
    assert summary_of(profile).thread.weight == 4
    profile["profiles"][0]["weights"] = [1, 2, 3]
    with pytest.raises(InputError, match="3 weights for 2 samples"):
        summary_of(profile)


def test_of_two_counts_the_second_is_read_but_a_name_may_end_in_a_number():
    summary = summary_of("main;parse 100 340\nmain;emit 80 78\nmain;gone 9 0\n")
    assert ranking(summary) == [("parse", 340), ("emit", 78)]
    assert "two counts" in summary.notes[0]
    assert ranking(summary_of("main;worker 1 30\nmain;emit 8\n")) == [("worker 1", 30), ("emit", 8)]
