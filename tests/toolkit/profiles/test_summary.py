from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import profiles as made
from tests.support.profiles import summary_of
from triage.toolkit.profiles import summarising, trees
from triage.toolkit.profiles.draft import draft_analysis
from triage.toolkit.profiles.formatting import WeightScale

RUN = "main[Other];run[JavaScript]@app.js"
FLUSH = "mozilla::PresShell::DoFlushPendingNotifications[Layout]"
WORK = [RUN] * 70

recordings = st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=8), min_size=1)


def said(profile):
    return {finding.kind: finding.text for finding in summary_of(profile).findings}


def of_threads(**threads):
    profiles = [made.gecko(stacks, name=name) for name, stacks in threads.items()]
    return profiles[0] | {"threads": [each["threads"][0] for each in profiles]}


@given(recordings)
def test_weights_are_those_that_counting_by_hand_gives(stacks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trees, "_BLOCK", 3)
        detail = summary_of(made.processed([";".join(each) for each in stacks])).detail
    own, total = Counter(s[-1] for s in stacks), Counter(name for s in stacks for name in set(s))
    assert {f.name: (f.own, f.total) for f in detail.functions} == {
        n: (own[n], total[n]) for n in total
    }
    paths = []
    for call in detail.calls:
        above = paths[call.caller] if call.caller >= 0 else []
        paths.append([*above, detail.functions[call.function].name])
        assert call.total == sum(stack[: len(paths[-1])] == paths[-1] for stack in stacks)
    assert len(paths) == len({tuple(s[: end + 1]) for s in stacks for end in range(len(s))})


@pytest.mark.parametrize(
    "wait",
    [
        "mach_msg_trap (in libsystem_kernel.dylib)",
        "__GI___poll",
        "pthread_cond_wait@@GLIBC_2.3.2",
        "NtWaitForAlertByThreadId",
        "ZwUserMsgWaitForMultipleObjectsEx",
        "wait (python3.11/threading.py:320)",
    ],
)
def test_a_wait_is_set_aside_but_still_counted(wait):
    thread = summary_of(made.folded([f"main;{wait}"] * 9 + ["main;select (app.py:3)"])).thread
    assert (thread.weight, thread.busy, thread.top_self[0]) == (10, 1, (wait, 9))
    assert thread.detail.functions[0].bare_name == "select"


def test_the_busiest_thread_is_not_the_one_with_most_samples():
    summary = summary_of(of_threads(Sleeper=["loop[Idle];0x1f"] * 90, Worker=["main;work"] * 60))
    assert (summary.thread.name, summary.findings) == ("Worker", [])


def test_a_sample_without_processor_time_is_a_wait():
    profile = made.processed(
        ["main;0x1f"] * 6 + ["main;work"] * 2, cpu=[0, 0, 3, 0, 0, 5, 900, None]
    )
    assert summary_of(profile).thread.busy == 2


def test_only_the_busiest_threads_are_kept(monkeypatch):
    monkeypatch.setattr(summarising, "MAX_THREADS", 6)
    summary = summary_of(of_threads(**{f"t{n}": ["main"] * n for n in (1, 8, 2, 7, 3, 9, 4, 5)}))
    assert [t.name for t in summary.threads] == ["t8", "t7", "t3", "t9", "t4", "t5"]
    assert [t.name for t in summary.threads if not t.detail] == ["t3"]
    assert (summary.thread.name, summary.notes) == (
        "t9",
        ["Of its 8 threads, the busiest 6 are listed."],
    )


def test_of_very_many_stacks_self_times_stay_exact_and_totals_close(monkeypatch):
    monkeypatch.setattr(summarising, "MAX_STACKS", 100)
    summary = summary_of(
        made.processed([f"main;{'ab'[n < 300]};f{n}" for n in range(1000)] + ["main;hot"] * 77)
    )
    functions = {each.name: each for each in summary.detail.functions}
    assert functions["hot"].own == 77
    assert functions["b"].total == pytest.approx(300, abs=11)
    assert "rest on" in summary.notes[0]


def test_the_heaviest_path_ends_where_the_time_is_spent():
    detail = summary_of(made.folded(["main;a;b"] * 8 + ["main;a;b;c"] + ["main;d"] * 5)).detail
    assert [(f.name, w) for f, w in detail.along_heaviest_path] == [
        ("main", 14),
        ("a", 9),
        ("b", 9),
    ]
    assert [f.name for f, _ in detail.by_total] == ["main", "b", "d", "c"]


def test_the_heaviest_path_ends_where_the_work_fans_out():
    detail = summary_of(made.folded([f"main;run;task{n};deep" for n in range(25)])).detail
    assert [function.name for function, _ in detail.along_heaviest_path] == ["main", "run"]


def test_garbage_collection_is_found_by_category_by_name_or_by_marker():
    text = "Garbage collection took 30 ms (30% of the work)"
    assert said(made.processed(WORK + [f"{RUN};sweep[GC / CC];free"] * 30))["gc"] == f"{text}."
    assert (
        said(made.processed(WORK + [f"{RUN};js::gc::GCRuntime::collect"] * 30))["gc"] == f"{text}."
    )
    slices = [
        ("GCSlice", 5, 25),
        ("GCMinor", 6, 8),
        ("GCSlice", 50, 60),
        ("GCMajor", 5, 60),
        ("GCSlice", 500, 900),
    ]
    assert (
        said(made.processed([RUN] * 100, markers=slices))["gc"]
        == f"{text}, in 2 pauses of up to 20 ms."
    )
    assert said(made.processed([*WORK, f"{RUN};sweep[GC / CC]"])) == {}


def test_layout_is_forced_only_when_a_script_asks_for_it():
    forced = [f"{RUN};get offsetTop;{FLUSH};{FLUSH};reflow"] * 10
    others = [f"main;{FLUSH}"] * 10 + [f"{RUN};nsThread::ProcessNextEvent;{FLUSH}"] * 10
    assert said(made.processed(WORK + forced + others)) == {
        "forced-layout": "Layout forced by script took 10 ms (10% of the work), "
        "most of all from run."
    }
    events = [("FunctionCall", 5, 30), ("Layout", 10, 20), ("Layout", 40, 60)]
    assert "took 10 ms" in said(made.trace([RUN] * 100, events))["forced-layout"]


def test_a_main_thread_that_waits_for_a_reply_or_a_file_is_not_idle():
    reply = f"{RUN};mozilla::ipc::MessageChannel::WaitForSyncNotify;wait[Idle];__psynch_cvwait"
    stacks = [reply] * 90 + ["main;save;fsync"] * 10
    assert said(made.processed(stacks, cpu=[0] * 100)) == {
        "sync-ipc": "Synchronous IPC on the main thread took 90 ms (90% of the work), "
        "most of all from run.",
        "sync-io": "Synchronous I/O on the main thread took 10 ms (10% of the work), "
        "most of all from save.",
    }
    assert said(made.processed(stacks, name="IO thread")).keys() == {"idle"}


def test_a_synchronous_message_is_found_by_its_two_markers():
    markers = [("PContent::Msg_Ask", 10, None, 2), ("PContent::Msg_Ask", None, 17, 3)]
    assert (
        "7 ms (10% of the work), in 1 pause" in said(made.gecko(WORK, markers=markers))["sync-ipc"]
    )


def test_long_tasks_come_from_markers_or_else_from_the_gaps_between_waits():
    stacks = ["main;a"] * 60 + ["idle[Idle]"] * 30 + ["main;b"] * 80 + ["idle[Idle]", "main;c"]
    markers = [("LongTask", 95, 165), ("Runnable", 95, 164), ("Runnable", 5, 20)]
    assert said(made.processed(stacks, markers=markers)) == {
        "long-tasks": "One task held the main thread for 70 ms."
    }
    summary = summary_of(made.processed(stacks))
    assert [(t.start, t.duration, t.function) for t in summary.detail.long_tasks] == [
        (90, 80, "b"),
        (0, 60, "a"),
    ]
    assert (
        "2 tasks held the main thread for 50 ms or more: 140 ms in all" in summary.findings[0].text
    )


def test_a_poor_profile_says_what_to_ask_for():
    summary = summary_of(made.processed(["idle[Idle]"] * 90 + ["main;0x7f01"] * 10))
    idle, nameless = summary.findings
    assert "waited for 90% of 100 ms" in idle.text
    assert "100% of the work is in functions without a name" in nameless.text
    draft = draft_analysis(summary, "there")
    assert draft.endswith(f"Next: {nameless.advice}")
    assert "0x7f01" not in draft
    assert said(made.processed(["main;run"])).keys() == {"too-short"}


def test_a_profile_of_nothing_but_waits_shows_those():
    summary = summary_of(made.folded(["main;poll"] * 5))
    assert (summary.thread.busy, summary.detail.functions[0].name) == (0, "poll")


def test_the_draft():
    summary = summary_of(made.processed(WORK + [f"{RUN};{FLUSH}"] * 30))
    assert draft_analysis(summary, "https://example.org/p").split("\n\n") == [
        "Profile: https://example.org/p",
        "The busiest thread, GeckoMain, worked for 100 ms: JavaScript 70%, Layout 30%.",
        "- Layout forced by script took 30 ms (30% of the work), most of all from run.",
        "Most self time:\n- run: 70 ms (70%)\n"
        "- mozilla::PresShell::DoFlushPendingNotifications: 30 ms (30%)",
        "The heaviest path ends in: main → run",
        "Next: Find out why run takes so long.",
    ]


@pytest.mark.parametrize(
    ("stacks", "step"),
    [
        ({"a;(anonymous)@a.js#7": 83, "(garbage collector)": 6}, "why (anonymous) (a.js:7) takes"),
        ({"a;b": 30, "a;(program)": 60, "(garbage collector)": 35}, "Find what allocates"),
        ({"a;js::gc::mark": 70, "a;b": 30}, "Find what allocates"),
        ({"a;b": 60, "a;0x1f": 40}, "why b takes"),
        ({"a;b": 9}, "why b takes so long. Ask for a longer recording"),
        ({"(idle)": 30} | {f"a;f{n}": 8 for n in range(10)}, "Split the work"),
    ],
)
def test_the_next_step_follows_the_largest_cost(stacks, step):
    summary = summary_of(made.cpuprofile(list(Counter(stacks).elements())))
    assert step in draft_analysis(summary, "there").rpartition("Next: ")[2]


@pytest.mark.parametrize(
    ("scale", "weight", "words"),
    [
        (WeightScale("samples", 0.25), 3, "0.75 ms"),
        (WeightScale("seconds", 1000), 38.07, "38.1 s"),
        (WeightScale("samples", None), 1200, "1,200 samples"),
        (WeightScale("Ir", None), 95_507_934_985, "95.5 billion instructions"),
    ],
)
def test_amounts(scale, weight, words):
    assert scale(weight) == words
