"""Folders, shards, results and the command."""

import gzip
import json
import zipfile

import msgspec
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from msgspec.structs import replace

from tests.support.toolchain import run, tool
from triage.benchmarks.codediffs.side_by_side import DiffRow, ListingLine, full_side_by_side
from triage.cli import main
from triage.lib.errors import InputError
from triage.toolkit.codediff import compare, inputs, limits
from triage.toolkit.codediff.compare import compare_folders, compare_pairs, merge_diffs
from triage.toolkit.codediff.estimate import estimate_scores
from triage.toolkit.codediff.inputs import InputPair
from triage.toolkit.codediff.model import (
    ChangedFunction,
    CodeDiff,
    CollectionTotals,
    ListingExample,
    Miss,
)
from triage.toolkit.codediff.results import read_result, write_results
from triage.toolkit.codediff.summary import (
    headline,
    rank_functions,
    short_summary,
    summary_markdown,
)


def assembly(**lengths):
    bodies = (f"{name}:\n" + "\taddl $1, %eax\n" * count for name, count in lengths.items())
    return "\t.text\n" + "".join(bodies)


@pytest.fixture
def folders(tmp_path):
    def write(base, head):
        for side, files in (("base", base), ("head", head)):
            (tmp_path / side).mkdir()
            for name, content in files.items():
                path = tmp_path / side / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "base", tmp_path / "head"

    return write


def test_folders_are_configurations_and_collections(folders):
    same = {"arm/same.s": assembly(f=1)}
    base = same | {"x64/tests/a.s": assembly(f=1, g=5), "x64/tests/old.s": assembly(old=2)}
    head = same | {"x64/tests/a.s": assembly(g=4, f=4), "x64/tests/deep/new.s": assembly(new=9)}
    diff = compare_folders(*folders(base, head))
    assert [(t.configuration, t.collection, t.inputs, t.identical) for t in diff.totals] == [
        ("arm", "default", 1, 1),
        ("x64", "tests", 3, 0),
    ]
    assert [side["Instructions"] for side in (diff.totals[1].base, diff.totals[1].head)] == [8, 17]
    assert not any("CodeSize" in function.head for function in diff.functions)
    regressions, improvements = rank_functions(diff, "Instructions")
    assert [(f.name, f.file) for f in regressions] == [("new", "deep/new.s"), ("f", "a.s")]
    assert [f.name for f in improvements] == ["old", "g"]
    assert headline(diff) == "4 functions changed in 1 of 2 configurations."


BAD = {
    "empty": (b" \n", "It is empty"),
    "prose": (b"Segmentation fault\n", "no known format"),
    "bytes": (bytes(range(256)), "no known format"),
    "cut ELF": (b"\x7fELF\x02\x01" + b"\xff" * 70, "damaged or cut short"),
    "cut archive": (b"!<arch>\nabc", "damaged or cut short"),
    "empty archive": (b"!<arch>\n", "holds no ELF file"),
    "symbols": (b"\na.o:     file format elf64-x86-64\n\nSYMBOL TABLE:\n", "has no code"),
    "cut listing": (b"Disassembly of section .text:\n", "cut short"),
    "cut assembly": (b"\t.text\n\t.type f, @function\nf:\n\tnop\n", "cut short"),
}


@pytest.mark.parametrize("is_on_both_sides", [False, True])
@pytest.mark.parametrize("case", BAD)
def test_a_bad_listing_is_an_error_or_a_miss(folders, case, is_on_both_sides):
    content, reason = BAD[case]
    base, head = folders({"a": content if is_on_both_sides else assembly(f=1)}, {"a": content})
    with pytest.raises(InputError, match=f"/a: .*{reason}"):
        compare_folders(base, head)
    diff = compare_pairs([InputPair("x", "y", "a", base / "a", head / "a")], miss_unreadable=True)
    assert [miss.side for miss in diff.misses] == ["both" if is_on_both_sides else "head"]
    assert headline(diff) == "Incomplete: 1 input could not be compared."


def test_a_configuration_on_one_side_is_an_error(folders):
    base, head = folders({"O2/a": assembly(f=1)}, {"O2/a": assembly(f=1), "Os/a": assembly(f=1)})
    with pytest.raises(InputError, match="base has no listing of the configuration Os"):
        compare_folders(base, head)


def compiled(tmp_path, source, *options):
    (tmp_path / "a.c").write_text(source)
    run("gcc", "-c", *options, "a.c", cwd=tmp_path)
    return (tmp_path / "a.o").read_bytes()


def test_data_alone_is_no_error(folders, tmp_path):
    sides = [
        {"a.o": compiled(tmp_path, source), "a.txt": run("objdump", "-d", "a.o", cwd=tmp_path)}
        for source in ("int x = 1;", "int x = 2;")
    ]
    assert headline(compare_folders(*folders(*sides))) == (
        "No diffs in 2 inputs of 1 configuration, "
        "but strings or other data could not be compared in 1 input."
    )


def test_an_object_for_link_time_optimisation_is_an_error(folders, tmp_path):
    sides = [{"a.o": compiled(tmp_path, f"int f() {{ return {n}; }}", "-flto")} for n in (1, 2)]
    with pytest.raises(InputError, match="no machine code yet"):
        compare_folders(*folders(*sides))


def test_shards_and_processes_give_what_one_run_gives(folders):
    base, head = folders(
        {str(n): assembly(f=n + 1, g=3) for n in range(12)},
        {str(n): assembly(f=n * 7 % 5 + 1, g=3 + n % 2) for n in range(12)},
    )
    pairs = [InputPair("x", "ab"[n % 2], str(n), base / str(n), head / str(n)) for n in range(12)]
    whole = compare_pairs(pairs, jobs=2, examples=3)
    shards = [compare_pairs(pairs[start::3], jobs=1, examples=3) for start in (2, 0, 1)]
    assert merge_diffs(shards, 3) == whole
    assert [example.function for example in whole.examples] == whole.functions[:3]


def test_processes_share_one_large_listing(folders, tmp_path, monkeypatch):
    def listing(step):
        source = "".join(f"int f{n}(int x) {{ return x * {n * step}; }}" for n in range(80))
        compiled(tmp_path, source, "-O2")
        return {"a": run("objdump", "-dr", "a.o", cwd=tmp_path)}

    sides = folders(listing(1), listing(3))
    monkeypatch.setattr(compare, "_SHARED_FROM_BYTES", 1)
    monkeypatch.setattr(compare, "_PARALLEL_FROM_BYTES", 1)
    diff = compare_folders(*sides, jobs=2)
    assert len(diff.functions) == 79
    assert diff == compare_folders(*sides, jobs=1)


@pytest.mark.parametrize(
    ("sizes", "jobs", "shared"),
    [([9], 1, []), ([9], 2, [9]), ([9, 8], 2, []), ([9, 8], 4, [9, 8]), ([9, 2, 2], 2, [9])],
)
def test_a_listing_is_shared_only_if_the_others_would_wait(
    tmp_path, monkeypatch, sizes, jobs, shared
):
    monkeypatch.setattr(compare, "_SHARED_FROM_BYTES", 1)
    pairs = []
    for number, size in enumerate(sizes):
        path = tmp_path / str(number)
        path.write_text("\na.o:     file format elf64-x86-64\n".ljust(size * 100, "\n"))
        pairs.append(compare.InputPair("x64", "all", path.name, path, path))
    assert [pair.size // 100 for pair in compare.inputs_to_split(pairs, jobs)] == shared


def test_an_estimate_is_absent_where_it_cannot_be_had():
    tool("llvm-mca")
    texts = ["divl %ecx", "frobnicate", "pfadd %mm0, %mm1", "add eax, ecx"]
    scores = estimate_scores([["    nop", f"    {text}"] for text in texts], "x86-64")
    assert 1 not in scores
    assert scores[0] > scores[3] > 0


def test_a_long_example_shows_where_it_differs(folders):
    long = assembly(f=3 * limits.MAX_EXAMPLE_LINES)
    [example] = compare_folders(*folders({"a": long}, {"a": f"{long}\tret\n"})).examples
    assert (example.is_cut, example.base[0]) == (False, "; 5995 equal lines")
    assert example.head == [*example.base, "    ret"]


def test_every_changed_function_keeps_its_listing(folders, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_EXAMPLES", 30)
    sides = folders(*({"a": assembly(**{f"f{n}": n + k for n in range(1, 71)})} for k in (0, 1)))
    diff = compare_folders(*sides)
    assert [example.function for example in diff.examples] == diff.functions
    whole, [last] = diff.examples[29], [e for e in diff.examples if e.function.name == "f70"]
    assert len(whole.base) == whole.function.base["Instructions"]
    assert full_side_by_side(last.base, last.head).rows[-1] == DiffRow(
        None, ListingLine(71, "    addl $1, %eax"), True
    )
    write_results(diff, tmp_path / "out")
    assert read_result((tmp_path / "out/codediff.json").read_bytes()).examples == diff.examples
    with zipfile.ZipFile(tmp_path / "out/examples.zip") as archive:
        assert len(archive.namelist()) == 3 * 70

    monkeypatch.setattr(limits, "MAX_RESULT_LINES", 10)
    assert "the listings of 30 of the 70 functions" in summary_markdown(compare_folders(*sides))


def test_listings_are_shortened_before_any_is_dropped(folders, tmp_path, monkeypatch):
    sides = folders(*({"a": assembly(f=900 + k, g=800 + k)} for k in (0, 1)))
    monkeypatch.setattr(limits, "MAX_RESULT_VALUES", 500)
    write_results(compare_folders(*sides), tmp_path / "out")
    examples = read_result((tmp_path / "out/codediff.json").read_bytes()).examples
    assert [len(example.head) for example in examples] == [7, 7]


def result(name="f", count=1, **fields):
    function = ChangedFunction(name, name, name, name, {"CodeSize": 4}, {"CodeSize": 6})
    totals = CollectionTotals(
        configuration=name,
        collection=name,
        inputs=1,
        identical=0,
        changed_functions=count,
        base=function.base,
        head=function.head,
    )
    examples = [ListingExample(function, [name[:200]], ["```"])]
    return CodeDiff(
        perf_triage_codediff=1,
        totals=[totals],
        functions=[function] * count,
        examples=examples,
        **fields,
    )


def test_names_stay_text(tmp_path):
    diff = result("../../<img src=x> | `[a](b)` @team")
    write_results(diff, tmp_path)
    assert read_result(gzip.compress((tmp_path / "codediff.json").read_bytes())) == diff
    for markdown in (summary_markdown(diff), short_summary(diff)):
        html = MarkdownIt().enable("table").render(markdown)
        assert "&lt;img src=x&gt; |" in html
        assert "<img" not in html
        assert "<a " not in html
    with zipfile.ZipFile(tmp_path / "examples.zip") as archive:
        assert archive.namelist()[0] == "base/001-img_src_x_a_b_team.dasm"
        assert b"+```" in archive.read("diff/001-img_src_x_a_b_team.diff")


def test_a_change_of_everything_stays_small(tmp_path):
    misses = [Miss("x", "y", "a\nb", "head", "\x1b" * 2000)] * (limits.MAX_MISSES + 2)
    diff = result(inputs.shorten_name("é" * 5000), 100_000, misses=misses)
    write_results(diff, tmp_path)
    stored = read_result((tmp_path / "codediff.json").read_bytes())
    assert headline(stored).startswith("100,000 functions changed")
    assert "not listed" in stored.notes[-1]
    assert (tmp_path / "summary.md").stat().st_size < 1_000_000
    assert len(short_summary(diff).encode()) <= 4_000


def with_figure(figure):
    return msgspec.json.encode(result()).replace(b":4}", b":%s}" % figure)


HOSTILE = {
    "other JSON": (b"{}", "not a codediff.json"),
    "deep": (b'{"x":' + b"[" * 100_000, "not a codediff.json"),
    "not UTF-8": (b'{"baseline":"\xff"}', "not a codediff.json"),
    "many values": (b"[" + b"0," * limits.MAX_RESULT_VALUES, "values"),
    "cut gzip": (gzip.compress(b"{}")[:-5], "cut short"),
    "bomb": (gzip.compress(b" " * 10**6) * 51, "50 MB"),
    "infinite": (with_figure(b"1e999"), "not a codediff.json"),
    "negative": (with_figure(b"-1"), "negative"),
    "huge": (with_figure(b"9" * 400), "too large"),
    "two lines": (msgspec.json.encode(result("a\nb")), "one line"),
    "long": (msgspec.json.encode(result("a" * 1001)), "longer than 1,000"),
    "uncounted": (msgspec.json.encode(replace(result(), totals=[])), "more changed functions"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_a_bad_result_is_refused(case):
    content, reason = HOSTILE[case]
    with pytest.raises(InputError, match=reason):
        read_result(content)


def test_the_command(folders, tmp_path):
    base, head = folders({"O2/a.s": assembly(f=1)}, {"O2/a.s": assembly(f=2)})

    def compare(other, *options):
        words = ["codediff", "compare", base, other, "--out", tmp_path / "out", *options]
        environment = {"GITHUB_STEP_SUMMARY": str(tmp_path / "job.md")}
        return CliRunner().invoke(main, list(map(str, words)), env=environment)

    done = compare(head, "--json")
    answer = json.loads(done.stdout)
    assert (done.exit_code, answer["any_diffs"]) == (0, True)
    assert [(f["name"], f["configuration"]) for f in answer["functions"]] == [("f", "O2")]
    assert "triage codediff compare" in (tmp_path / "job.md").read_text()
    assert compare(head, "--expect-none").exit_code == 1
    assert compare(base, "--expect-none").exit_code == 0
    assert (tmp_path / "out/summary.md").read_text().startswith("# No diffs")
    assert not (tmp_path / "out/examples.zip").exists()
    (head / "O2/a.s").write_text("")
    assert compare(head).exit_code == 2
