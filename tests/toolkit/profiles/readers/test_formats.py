import gzip
import io
import json
import zipfile
from itertools import permutations

import pytest

from tests.support import profiles as made
from tests.support.profiles import STACKS, TOP, WRITERS, as_bytes, summary_of
from tests.support.shared import shared_file
from triage.lib.errors import InputError
from triage.toolkit.profiles.parsing.source import ProfileSource
from triage.toolkit.profiles.readers import readers

each_format = pytest.mark.parametrize("name", WRITERS)


def zipped(**files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def totals(summary):
    return {function.name: function.total for function in summary.detail.functions}


@each_format
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: zipped(a=gzip.compress(data))])
def test_every_format_tells_the_same_story(name, pack):
    summary = summary_of(pack(as_bytes(WRITERS[name]())))
    assert (summary.format, summary.thread.top_self, summary.thread.weight) == (name, TOP, 10)
    if name != "cachegrind":
        assert totals(summary) == {"main": 10, "parse": 7, "read": 5, "draw": 3}


@each_format
def test_exactly_one_reader_recognises_a_file(name):
    source = ProfileSource(as_bytes(WRITERS[name]()))
    assert sum(reader.recognises(source) for reader in readers()) == 1


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"pprof", "firefox-processed-jslb"}))
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_is_read_as_windows_saves_it(name, encoding):
    content = WRITERS[name]()
    text = content if isinstance(content, str) else json.dumps(content, indent=2, sort_keys=True)
    assert summary_of(f"\n{text}\n\n".replace("\n", "\r\n").encode(encoding)).thread.top_self == TOP


def test_the_real_profiles_give_their_figures():
    expected = json.loads(shared_file("data/profiles/expected.json").read_text())["files"]
    for name, figures in expected.items():
        summary = summary_of(shared_file(f"data/profiles/{name}").read_bytes())
        wanted, thread = figures["thread"], summary.threads[figures["thread"]["index"]]
        assert (summary.format, summary.version) == (figures["format"], figures["version"]), name
        assert len(summary.threads) == figures["thread_count"], name
        assert thread.name == wanted["name"], name
        # The figures go by samples where these two have a weight of their own.
        if summary.format not in ("pprof", "linux-perf-script"):
            assert thread.weight == wanted["total_weight"], name
        assert thread.samples == wanted.get("samples", thread.samples), name
        assert thread.top_self[:3] == [(f["function"], f["self"]) for f in figures["top_self"]], (
            name
        )


@pytest.mark.parametrize("version", [0, 12, 29, 30, 41, 50, 56, 58, 60, 66, 70, 71, 74, 75])
def test_each_layout_of_a_processed_profile(version):
    stacks = ["main[Other];run[JavaScript]@app.js;Reflow[Layout];measure@a.cpp"] * 60 + [""]
    summary = summary_of(made.processed(stacks, version, markers=[("LongTask", 2, 58)]))
    leaf, *others = summary.detail.functions
    assert (summary.version, summary.notes, summary.thread.samples) == (version, [], 61)
    assert (leaf.name, leaf.file, leaf.library) == ("measure", "a.cpp", "libxul.so")
    assert [(each.file, each.library) for each in others if each.is_script] == [("app.js", "")]
    assert summary.detail.categories == [("Layout", 60)]
    assert [(task.start, task.duration) for task in summary.detail.long_tasks] == [(1, 56)]


@pytest.mark.parametrize(("write", "version"), [(made.processed, 76), (made.gecko, 37)])
@pytest.mark.parametrize("change", [{}, {"threads": 3}, {"threads": [{"name": []}]}])
def test_a_newer_version_is_refused_by_name_whatever_its_layout(write, version, change):
    with pytest.raises(InputError, match=f"version {version}, and the newest .* {version - 1}"):
        summary_of(write(STACKS, version) | change)


def test_child_processes_follow_their_parents_threads():
    old, new = made.gecko(version=3), made.gecko()
    old["threads"].insert(0, json.dumps(made.gecko(version=3, name="Content")))
    new["processes"] = [made.gecko(name="Child") | {"processes": [made.gecko(name="Grandchild")]}]
    assert [each.name for each in summary_of(old).threads] == ["GeckoMain", "Content"]
    assert [each.name for each in summary_of(new).threads] == ["GeckoMain", "Child", "Grandchild"]


def test_a_raw_frame_has_its_script_or_its_library():
    profile = made.gecko(["run@https://example.org/a.js;0x1010", "0x9000"])
    profile["libs"] = [{"start": 0x1000, "end": 0x2000, "name": "libxul.so"}]
    assert {(f.bare_name, f.file, f.library) for f in summary_of(profile).detail.functions} == {
        ("run", "https://example.org/a.js", ""),
        ("0x1010", "", "libxul.so"),
        ("0x9000", "", ""),
    }


def test_a_long_column_is_read_across_its_chunks():
    stacks = ["main;a", "main;b", "", "main;b"] * 30_000
    assert summary_of(made.processed(stacks)).thread.top_self == [("b", 60_000), ("a", 30_000)]


@pytest.mark.parametrize("broken", [rb"\ud83d", rb"\ude80", b"\xe2\x82"])
def test_a_name_that_was_cut_inside_a_character_spoils_nothing(broken):
    content = as_bytes(made.processed(["main;CUT\N{ROCKET}"])).replace(b"CUT", b"a" + broken + b" ")
    assert summary_of(content).thread.top_self == [("a\ufffd \N{ROCKET}", 1)]
    assert ("read as UTF-8" in str(summary_of(content).notes)) == (not broken.isascii())


def test_a_cpuprofile_without_a_timeline_or_of_the_old_kind():
    flat = made.cpuprofile(["main;run"]) | {"samples": [], "timeDeltas": []}
    flat["nodes"][1]["hitCount"] = 4
    leaf = {"id": 2, "functionName": "", "hitCount": 4}
    nested = {"head": {"id": 1, "functionName": "(root)", "children": [leaf]}, "startTime": 0}
    assert summary_of(flat).thread.top_self == [("run", 4)]
    assert summary_of(nested).thread.top_self == [("(anonymous)", 4)]


def test_a_trace_without_samples_is_read_by_its_events_even_if_left_open():
    events = [
        {"name": "inner", "ph": "X", "ts": 10, "dur": 30},
        {"name": "outer", "ph": "B", "ts": 0},
        {"ph": "E", "ts": 100},
    ]
    summary = summary_of(json.dumps(events).replace("]", ",\n"))
    assert (summary.unit, summary.thread.top_self) == (
        "microseconds",
        [("outer", 70), ("inner", 30)],
    )


def test_evented_speedscope_profiles_in_two_units():
    def evented(unit, *events):
        rows = [{"type": kind, "at": at, "frame": frame} for kind, at, frame in events]
        return {"type": "evented", "unit": unit, "events": rows}

    profile = made.speedscope(["a;b"])
    profile["profiles"] = [
        evented("milliseconds", ("O", 0, 0), ("O", 2, 1), ("C", 9, 1), ("C", 10, 0)),
        evented("seconds", ("O", 0, 0), ("C", 1, 0)),
    ]
    assert [t.top_self for t in summary_of(profile).threads] == [
        [("b", 7), ("a", 3)],
        [("a", 1000)],
    ]


@pytest.mark.parametrize(
    "header",
    [
        "Web Content 2    41 {}.5: cycles: ",
        "  Web Content 2 41/41 [000] {}.5: ",
        "Web Content 2 41 cycles:ppp:",
        "Web Content 2 41 U     {}.5:   250000 cycles:",
        "Web Content 2 41 ",
    ],
)
def test_perf_script_with_other_fields(header):
    thread = summary_of(made.perf_script(header=header)).thread
    assert thread.top_self == TOP
    assert thread.name.startswith("Web Content")


def test_perf_script_without_stacks_and_with_two_threads():
    line = "     {} {} 1.{}: 9 cycles:  ffff81 {}+0x4 ([kernel.kallsyms])\n"
    rows = [("sh", 1, 1, "fork"), ("cc", 2, 2, "f(int) const"), ("make", 1, 3, "fork")]
    threads = summary_of("".join(line.format(*row) for row in rows)).threads
    assert [(t.name, t.top_self) for t in threads] == [
        ("make", [("fork", 2)]),
        ("cc", [("f(int) const", 1)]),
    ]


def test_a_clocks_period_gives_perfs_samples_a_length():
    assert summary_of(made.perf_script()).milliseconds_per_weight == 0.25


def test_callgrind_keeps_self_costs_exact_through_recursion_and_shared_callees():
    stacks = ["main;a;b;a;leaf"] * 7 + ["main;c;leaf"] * 3 + ["main;a;b"] * 2 + ["main;a"]
    assert summary_of(made.callgrind(stacks)).thread.top_self == [("leaf", 10), ("b", 2), ("a", 1)]


def test_folded_stacks_may_have_spaces_fractions_and_empty_stacks():
    thread = summary_of("{main};run (app.py:3) 1.5\n 2\n{main};run (app.py:3) 1\n").thread
    assert (thread.top_self, thread.weight, thread.busy) == ([("run (app.py:3)", 2.5)], 4.5, 2.5)


def test_folded_stacks_in_any_order_are_not_taken_for_perfs_samples():
    lines = ["<module> (a.py:6);run (a.py:5) 64\n", " 1\n", "add 7\n"]
    for order in permutations(lines):
        summary = summary_of("".join(order))
        assert (summary.format, summary.thread.weight) == ("folded", 72)


def test_of_an_archive_the_largest_profile_is_read_and_named():
    files = {"notes.txt": "Hello. " * 900, "b.txt": made.folded(), "c.txt": "a;b 1\n"}
    summary = summary_of(zipped(**files))
    assert summary.thread.top_self == TOP
    assert "its largest profile, b.txt" in summary.notes[0]
    with pytest.raises(InputError, match="No file in the zip archive is a profile"):
        summary_of(zipped(a="Hello.", b="Goodbye."))


def test_perfs_idle_thread_does_no_work_and_its_first_is_the_main_one():
    parts = {"0": ["a;cpuidle_enter"] * 9, "41": ["main;load;read"] * 2, "42": ["main;read"]}
    text = "".join(made.perf_script(s, f"  {tid} {{}}.5: 9 cycles:") for tid, s in parts.items())
    threads = summary_of(text).threads
    assert [(t.busy, t.is_main) for t in threads] == [(0, False), (18, True), (9, False)]


def test_an_event_that_never_ends_lasts_to_the_end_of_the_trace():
    events = [{"ph": "B", "name": "hang", "ts": 0}, {"ph": "X", "name": "b", "ts": 90, "dur": 10}]
    assert summary_of(events).thread.top_self == [("hang", 90), ("b", 10)]


def test_a_trace_with_a_dropped_chunk_or_with_listed_samples():
    dropped = made.trace()
    del dropped["traceEvents"][-1]["args"]["data"]["cpuProfile"]["nodes"][1]
    assert summary_of(dropped).thread.top_self == TOP[:2]
    frames = {"1": {"name": "main"}, "2": {"name": "run", "parent": 1}}
    samples = [{"sf": frame, "ts": str(2000 * at), "tid": 7} for at, frame in enumerate([2, 2, 1])]
    summary = summary_of({"traceEvents": [], "stackFrames": frames, "samples": samples})
    assert (totals(summary), summary.milliseconds_per_weight) == ({"main": 3, "run": 2}, 2)


def test_lines_may_end_in_a_carriage_return_alone():
    assert summary_of(made.folded().replace("\n", "\r")).thread.top_self == TOP
