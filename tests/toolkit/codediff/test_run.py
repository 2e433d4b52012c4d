"""With real git and gcc."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.builds import BuildServer
from tests.support.process import COMMAND
from tests.support.repositories import Repository
from tests.support.waiting import eventually
from triage.cli import main

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("git", "gcc", "nm", "objdump"))), reason="needs git, gcc, binutils"
)
LIBRARY = """
paths = ["src"]
builds = "%s"
head = "."
command = ["gcc", "-g", "{options}", "-c", "{input}", "-o", "{output}"]
[configurations.plain]
options = ["-O0"]
[configurations.fast]
options = ["-O2"]
[collections.sources]
in_build = true
inputs = ["src/*.c"]
"""
SUMS = """// Sums.
int scale(int x) { return x * 1000; }
int total(const int *v, int n) { int t = 0; while (n--) t += v[n]; return t; }
int last(int a, int b) { return a ^ b; }
"""
SOURCES = {
    "src/sums.c": SUMS,
    "src/where.c": "int length(void) { return sizeof __FILE__; }\n",
    "src/old.c": "int old(int x) { return x + 1; }\n",
}
REAL_CHANGE = {
    "src/sums.c": SUMS.replace("1000", "1001").replace("t += v[n]", "t += v[n] * v[n] + n"),
    "src/old.c": None,
    "src/new.c": "int fresh(int x) { return x - 1; }\n",
}


@pytest.fixture(autouse=True)
def _own_places(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def pull_request(tmp_path):
    """Goes to a shallow clone with that change. Main has a rolling build, and has moved on."""

    def check_out(change, server=None):
        origin, builds = Repository(tmp_path / "origin"), tmp_path / "builds"
        plan = LIBRARY % (f"{server.url}/{{commit}}.tar" if server else builds)
        origin.commit({"codediff.toml": plan})
        origin.add_commits(100)
        base = origin.commit(SOURCES)
        builds.mkdir()
        origin.git("archive", "-o", builds / f"{base}.tar", base)
        if server:
            server.files[f"/{base}.tar"] = (builds / f"{base}.tar").read_bytes()
        origin.add_commits(12)
        origin.git("switch", "-c", "topic")
        origin.commit(change)
        origin.git("switch", "main")
        origin.commit({"src/where.c": "int someone_elses(void) { return 1; }\n"})
        os.chdir(origin.checkout_in(tmp_path / "a clone", "topic").folder)
        return base

    return check_out


def call(*words, status=0):
    result = CliRunner().invoke(main, ["codediff", *words], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def result_in(folder):
    return json.loads(Path(folder, "codediff.json").read_text())


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o755)


def compile_to(output, source, option="-O2"):
    Path(output).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["gcc", option, "-xc", "-c", "-", "-o", output], input=source.encode(), check=True
    )


def sizes_by_nm(files, option):
    compile_to("sizes.o", "".join(filter(None, files.values())), option)
    rows = subprocess.check_output(["nm", "-S", "sizes.o"], text=True).splitlines()
    return {name: int(size, 16) for _, size, _, name in map(str.split, rows)}


def test_a_changed_comment_is_no_diff(pull_request):
    base = pull_request({"src/sums.c": SUMS.replace("// Sums.", "// Sums,\n// of all kinds.")})
    call("run", "--out", "out", "--expect-none")
    result = result_in("out")
    assert (result["functions"], result["misses"], result["baseline"]) == ([], [], base)
    # The debug information of sums.c differs. The others' is the same, with its folder.
    assert [(each["inputs"], each["identical"]) for each in result["totals"]] == [(3, 2), (3, 2)]
    assert "No diffs" in Path("out/summary.md").read_text()
    assert int(subprocess.check_output(["git", "rev-list", "--count", "--all", "HEAD"])) < 50


def test_a_real_change_gives_its_functions_with_the_sizes_of_nm(pull_request):
    with BuildServer() as server:
        pull_request(REAL_CHANGE, server)
        answer = json.loads(call("run", "--out", "out", "--json").stdout)
    found = {
        (each["configuration"], each["name"]): [each[s].get("CodeSize") for s in ("base", "head")]
        for each in answer["functions"]
    }
    expected = {}
    for configuration, option in (("plain", "-O0"), ("fast", "-O2")):
        base, head = sizes_by_nm(SOURCES, option), sizes_by_nm(SOURCES | REAL_CHANGE, option)
        for name in ("scale", "total", "old", "fresh"):
            expected[configuration, name] = [base.get(name), head.get(name)]
    assert found == expected
    first = result_in("out")
    call(*shlex.split(first["reproduce"], comments=True)[2:], "--expect-none", status=1)
    assert result_in("codediff")["functions"] == first["functions"]


def test_shards_merge_to_the_result_of_one_run(pull_request):
    pull_request(REAL_CHANGE | {"src/broken.c": "int f( {"})
    call("run", "--out", "whole", "--top", "3", status=1)
    Path("baseline.json").write_text(call("baseline", "--json").stdout)
    shares = []
    for number in (1, 2, 3):
        words = ["run", "--baseline", "baseline.json", "--shard", f"{number}/3", "--top", "3"]
        answer = CliRunner().invoke(
            main, ["codediff", *words, "--out", f"parts/{number}", "--json"]
        )
        shares.append(json.loads(answer.stdout))
        assert answer.exit_code == bool(shares[-1]["missed_inputs"])
    assert [share["inputs"] for share in shares] == [4, 3, 3]
    call("merge", "parts", "--out", "merged", status=1)
    for name in ("codediff.json", "summary.md"):
        assert Path("merged", name).read_text() == Path("whole", name).read_text()
    assert (len(result_in("merged")["examples"]), len(result_in("merged")["misses"])) == (3, 2)


COMPILER = """
head = "the head"
command = ["{build}/cc", "{input}"]
[collections.tests]
inputs = ["tests/*.c"]
"""
# Like a real one, it finds its headers by its real path.
CC = '#!/bin/sh\n%s\nexec gcc -O2 -S -o - -I "$(dirname "$(realpath "$0")")" "$1"\n'
RUN = ("run", "--base", "base", "--out", "out")


def compilers(base="", head="", inputs=("a",), plan=COMPILER):
    header = "int length(void) { return sizeof __FILE__; }\n"
    write({"codediff.toml": plan, "base/cc": CC % base, "the head/cc": CC % head})
    write({"base/own.h": header, "the head/own.h": header})
    write({f"tests/{name}.c": "#include <own.h>\n" for name in inputs})


def test_the_places_of_two_compilers_are_no_diff():
    compilers(inputs=("a", "$(touch x); {output}", os.fsdecode(b"\xff")))
    call(*RUN, "--expect-none")
    assert [each["inputs"] for each in result_in("out")["totals"]] == [3]
    write({"the head/own.h": "int length(void) { return 1; }\n"})
    call(*RUN, "--expect-none", status=1)
    assert {each["name"] for each in result_in("out")["functions"]} == {"length"}


def test_inputs_that_fail_are_shown_and_never_pass():
    both = 'case "$1" in *both*) seq 9000; echo "$0 gave up" >&2; exit 3;; *mute*) exit;; esac;'
    compilers(
        base=both + 'case "$1" in *crash*) kill -ABRT $$;; esac',
        head=both + 'case "$1" in *slow*) sleep 60;; *prose*) echo Hello; exit;; esac',
        inputs=("both", "crash", "fine", "mute", "prose", "slow"),
        plan="timeout = 3" + COMPILER,
    )
    assert "Missed tests/both.c" in call(*RUN, status=1).stderr
    misses = {Path(each["input"]).stem: each for each in result_in("out")["misses"]}
    assert {name: each["side"] for name, each in misses.items()} == {
        "both": "both",
        "crash": "base",
        "mute": "both",
        "prose": "head",
        "slow": "head",
    }
    assert misses["both"]["reason"].endswith("status 3. The end of its output: {build}/cc gave up")
    assert "signal 6" in misses["crash"]["reason"]
    assert "timeout of 3 s" in misses["slow"]["reason"]
    assert "gave up" in Path("out/summary.md").read_text()


def test_long_complaints_of_both_sides_keep_their_ends():
    complaint = "seq -s' ' 900 >&2; echo %s >&2; exit 1"
    compilers(base=complaint % "first", head=complaint % "second")
    call(*RUN, status=1)
    reason = result_in("out")["misses"][0]["reason"]
    assert "900 first Head: It ended with status 1." in reason
    assert reason.endswith("900 second")


def test_many_commands_run_side_by_side(tmp_path):
    """Each waits until eight have started."""
    met = tmp_path / "met"
    meet = f"touch {met}/$$; until [ $(ls {met} | wc -l) -ge 8 ]; do sleep .01; done"
    met.mkdir()
    compilers(base=meet, inputs="abcdefghijkl", plan="timeout = 30" + COMPILER)
    call(*RUN, "--jobs", "8", "--expect-none")
    assert result_in("out")["totals"][0]["inputs"] == 12


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_stopped_run_leaves_no_process_and_no_folder(tmp_path):
    compilers(base=f"echo $$ > {tmp_path}/pid; sleep 60")
    Path("tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    with subprocess.Popen([COMMAND, "codediff", *RUN], env=environment) as process:
        eventually(lambda: Path("pid").exists() and Path("pid").read_text())
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 1
    assert not Path("/proc", Path("pid").read_text().strip()).exists()
    assert not list(Path("tmp").iterdir())


OBJECTS = """
head = "head"
top = 1
[configurations.x64]
[collections.objects]
in_build = true
inputs = ["{configuration}/*.o"]
"""


def test_built_objects_need_no_command():
    write({"codediff.toml": OBJECTS})
    compile_to("base/x64/sums.o", SUMS)
    compile_to("head/x64/sums.o", REAL_CHANGE["src/sums.c"])
    call(*RUN)
    result = result_in("out")
    assert [each["name"] for each in result["functions"]] == ["total", "scale"]
    assert len(result["examples"]) == 1
    Path("head/x64/sums.o").unlink()
    assert "no input for the configuration x64 in the head's" in call(*RUN, status=2).stderr


@pytest.mark.parametrize(
    ("plan", "words", "complaint"),
    [
        (COMPILER.replace('.c"', '.c", "*.cpp"'), (), "*.cpp of the collection tests matches no"),
        ('head = "the head"', (), "The plan has no inputs"),
        ("", (), "Name the change's build"),
        (COMPILER, ("--base-commit", "main"), "only one of"),
        (COMPILER, ("--shard", "0/2"), "It must be I/N"),
        (COMPILER, ("--shard", "3/2"), "It must be I/N"),
    ],
    ids=["glob", "no inputs", "no head", "two bases", "shard 0", "shard 3"],
)
def test_a_bad_call_writes_nothing(plan, words, complaint):
    compilers(plan=plan)
    assert complaint in call(*RUN, *words, status=2).stderr
    assert not Path("out").exists()


def test_merge_wants_each_part_once_even_an_empty_one():
    compilers()
    call(*RUN, "--shard", "1/2")
    assert [path.name for path in Path("out").iterdir()] == ["part-1-of-2.json"]
    assert "Missing: the part of shard 2/2" in call("merge", "out", "--out", "m", status=2).stderr
    call(*RUN, "--shard", "2/2")
    shutil.copytree("out", "again")
    assert "more than once" in call("merge", "out", "again", "--out", "m", status=2).stderr
    assert "is not a part" in call("merge", "codediff.toml", "--out", "m", status=2).stderr
    assert "holds no part" in call("merge", "tests", "--out", "m", status=2).stderr
    assert not Path("m").exists()
    call("merge", "out", "--out", "m", "--expect-none")


@pytest.mark.parametrize(
    ("change", "shard", "difference"),
    [
        ({}, "2/3", "numbers of shards"),
        ({"codediff.toml": "timeout = 9" + COMPILER}, "2/2", "plans"),
        ({"base/cc": CC % "true"}, "2/2", "baselines"),
        ({"the head/cc": CC % "true"}, "2/2", "heads"),
        ({"tests/a.c": "int f;"}, "2/2", "heads"),
    ],
    ids=["count", "plan", "base", "head", "input"],
)
def test_merge_refuses_parts_of_different_runs(change, shard, difference):
    compilers()
    call(*RUN, "--shard", "1/2")
    write(change)
    call(*RUN, "--shard", shard)
    assert f"of different {difference}" in call("merge", "out", "--out", "m", status=2).stderr
