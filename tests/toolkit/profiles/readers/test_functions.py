"""A function is its name and its place."""

import pytest

from tests.support import profiles as made
from tests.support.profiles import summary_of

CALLGRIND = "version: 1\ncreator: callgrind-3.19.0\nevents: Ir\n{}\ntotals: 0\n"


def ranking(content):
    return [(f.name, f.place, f.own) for f in summary_of(content).detail.functions if f.own]


@pytest.mark.parametrize(
    ("spelling", "name", "place"),
    [
        ("blend (at src/paint.cpp:{})", "blend", "paint.cpp:22"),
        ("blend (C:\\Program Files (x86)\\paint.py:{})", "blend", "paint.py:22"),
        ("Brush::blend(int):paint.cpp:{}", "Brush::blend(int)", "paint.cpp:22"),
        (
            "block (2 levels) in blend - /app/paint.rb:{}",
            "block (2 levels) in blend",
            "paint.rb:22",
        ),
        ("/app/paint.py:blend:{}", "blend", "paint.py:22"),
        ("com/shop/Paint.blend:{}_[j]", "com/shop/Paint.blend", ""),
        ("libc.so.1`blend+0x{}", "libc.so.1`blend", ""),
    ],
)
def test_the_lines_that_ran_do_not_split_a_function(spelling, name, place):
    stacks = [f"main;{spelling.format(line)}" for line in (21, 22, 22, 25)] + ["main;save"] * 3
    assert ranking(made.folded(stacks)) == [(name, place, 4), ("save", "", 3)]


@pytest.mark.parametrize("name", ["std::vector<int>::size", "operator+", "libxul.so+0x1f", "T0:12"])
def test_a_name_without_a_place_stays_whole(name):
    assert ranking(made.folded([f"main;{name}"])) == [(name, "", 1)]


@pytest.mark.parametrize("write", [made.cpuprofile, made.trace])
def test_namesakes_get_the_shortest_place_that_tells_them_apart(write):
    places = [
        "a.js#3",
        "a.js#9#1",
        "a.js#9#70",
        "x/index.js#1",
        "y/index.js#1",
        "http://h/b.js?k#2",
    ]
    assert [place for _, place, _ in ranking(write([f"main;@{each}" for each in places]))] == [
        "a.js:3",
        "a.js:9:1",
        "a.js:9:70",
        "x/index.js:1",
        "y/index.js:1",
        "b.js:2",
    ]


def test_firefox_tells_namesakes_in_one_file_by_their_lines():
    profile = made.processed(["f@a.js", "f[JavaScript]@a.js", "f@a.js"])
    profile["shared"]["funcTable"]["lineNumber"] = [4, 90]
    assert ranking(profile) == [("f", "a.js:4", 2), ("f", "a.js:90", 1)]
    raw = made.gecko(["f (http://h/a.js:4)"] * 2 + ["f (http://h/a.js:90)"])
    assert ranking(raw) == ranking(profile)


def test_speedscope_joins_the_lines_of_a_function_unless_it_has_no_name():
    profile = made.speedscope(["a", "b", "c", "d"])
    names = ["run", "run", "<lambda>", "<lambda>"]
    frames = [{"name": name, "file": "a.py", "line": n} for n, name in enumerate(names, 1)]
    assert ranking(profile | {"shared": {"frames": frames}}) == [
        ("run", "a.py:1", 2),
        ("<lambda>", "a.py:3", 1),
        ("<lambda>", "a.py:4", 1),
    ]


def test_a_traces_calls_take_their_place_from_their_arguments():
    places = [("a.py", 1), ("a.py", 2), ("b.py", 1)]
    events = [
        {"ph": "X", "name": "run", "ts": at, "dur": 1, "args": {"filename": file, "line": line}}
        for at, (file, line) in enumerate(places)
    ]
    assert ranking(events) == [("run", "a.py:1", 2), ("run", "b.py:1", 1)]


def test_perf_tells_namesakes_by_address_but_not_the_tiers_of_a_script():
    frames = [
        "1150 cmp+0x10 (/bin/app)",
        "1160 cmp+0x20 (/bin/app)",
        "5551148 cmp+0x8 (/bin/app)",
        "1208 cmp+0x8 (/bin/app)",
        "7f10 JS:~spin /a/n.js:1:12+0x4 (/tmp/perf-9.map)",
        "9f10 JS:*spin /a/n.js:1:12+0x8 (/tmp/perf-9.map)",
    ]
    assert ranking("".join(f"app 9 1.5: cycles:\n\t{frame}\n\n" for frame in frames)) == [
        ("cmp", "app at 0x1140", 3),
        ("spin", "n.js:1", 2),
        ("cmp", "app at 0x1200", 1),
    ]


def test_callgrind_joins_recursion_and_inlined_code_and_parts_static_functions():
    lines = """fl=a.c fn=walk 3_30 cfn=walk'2 calls=1_3 4_49
        fn=walk'2 3_30 fi=b.h 7_10 cfi=b.c cfn=cmp'walk calls=1_5 8_9
        fl=b.c fn=cmp'walk 5_9 fl=c.c fn=cmp 6_8"""
    content = CALLGRIND.format("\n".join(lines.split()).replace("_", " "))
    assert ranking(content) == [("walk", "a.c:3", 70), ("cmp", "b.c:5", 9), ("cmp", "c.c:6", 8)]
    assert summary_of(content).detail.functions[0].total == 79


def test_cachegrind_parts_source_files_but_not_headers():
    costs = {"a.h": 5, "a.c": 9, "b.c": 3}
    lines = "".join(f"fl={file}\nfn=cmp\n2 {cost}\n" for file, cost in costs.items())
    content = f"cmd: ./a\nevents: Ir\n{lines}summary: 17\n"
    assert ranking(content) == [("cmp", "a.c:2", 14), ("cmp", "b.c:2", 3)]


@pytest.mark.parametrize("write", [made.folded, made.speedscope])
def test_a_pseudo_frame_gives_its_weight_to_its_caller(write):
    sleep = "System.Private.CoreLib.il!System.Threading.Thread.Sleep(int32);UNMANAGED_CODE_TIME"
    ends = ["Price;CPU_TIME", "Price;UNMANAGED_CODE_TIME", "Get;BLOCKED_TIME", sleep]
    detail = summary_of(write([f"Main;{end}" for end in ends])).detail
    assert [(each.name, each.own) for each in detail.functions] == [("Price", 2), ("Main", 0)]
