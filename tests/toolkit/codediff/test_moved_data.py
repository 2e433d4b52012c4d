"""Thread-locals, section anchors, strings and constants: moving is no diff, and an edit is one."""

import pytest

from tests.support.toolchain import changed, compared, run, tool
from tests.toolkit.codediff.programs import CONSTANTS, STRINGS, THREAD_LOCALS, VARIABLES, build
from triage.toolkit.codediff import compare
from triage.toolkit.codediff.compare import compare_pairs
from triage.toolkit.codediff.inputs import InputPair
from triage.toolkit.codediff.summary import headline

ARM = "aarch64-linux-gnu-gcc"
ARM_CLANG = "clang --target=aarch64-linux-gnu"
PROGRAMS = {"threads": THREAD_LOCALS, "variables": VARIABLES, "strings": STRINGS}
PROGRAMS["constants"] = CONSTANTS
CASES = [
    ("threads", "gcc -O2 -fpie -pie", ""),
    ("threads", "gcc -O0 -fPIC -pie", ""),
    ("threads", "gcc -O2 -fPIC -shared -fno-plt", ""),
    ("threads", "gcc -O2 -fPIC -shared -mtls-dialect=gnu2", ""),
    ("threads", "gcc -O2 -fPIC -pie -ftls-model=initial-exec", ""),
    ("threads", "clang -O2 -fPIC -shared -ftls-model=initial-exec", ""),
    ("threads", "gcc -O2 -fPIC -shared", "objdump -d"),
    ("threads", "gcc -O2 -fpie -pie", "llvm-objdump -d --x86-asm-syntax=intel"),
    ("threads", f"{ARM} -O2 -fpie -pie", ""),
    ("threads", f"{ARM} -O2 -fPIC -pie", ""),
    ("threads", f"{ARM} -O2 -fPIC -shared", ""),
    ("threads", f"{ARM} -O2 -fPIC -S", ""),
    ("threads", f"{ARM} -O0 -fpie -c", ""),
    ("variables", f"{ARM} -O2 -fpie -pie", ""),
    ("variables", f"{ARM} -O2 -fpie -pie", "aarch64-linux-gnu-objdump -d"),
    ("variables", f"{ARM} -O2 -c", ""),
    ("variables", f"{ARM} -O2 -c", "llvm-objdump -dr"),
    ("variables", f"{ARM} -O2 -S", ""),
    ("variables", f"{ARM_CLANG} -O3 -S", ""),
    ("strings", "gcc -O2 -fno-pie -no-pie", ""),
    ("strings", "gcc -O0 -fPIC -shared", ""),
    ("strings", "gcc -O2 -S", ""),
    ("strings", "clang -O2 -fPIC -c", ""),
    ("strings", f"{ARM} -O2 -fpie -c", ""),
    ("strings", f"{ARM_CLANG} -fuse-ld=lld -O2 -fpie -pie", ""),
    ("constants", "gcc -O2 -fno-pie -no-pie", ""),
    ("constants", "gcc -O2 -fno-pie -no-pie", "objdump -d"),
    ("constants", "clang -O0 -fno-pie -no-pie", "llvm-objdump -d"),
]


@pytest.mark.parametrize(("name", "command", "printer"), CASES)
def test_only_the_edits_are_diffs(tmp_path, name, command, printer):
    program = PROGRAMS[name]
    base, both = build(tmp_path, program, command, printer, ["base", "both"])
    edits = program.in_code | (set() if printer else program.in_data)
    assert changed(base, both) == sorted({"newcomer", *edits})


def test_code_with_thread_locals_and_anchors_has_an_estimate(tmp_path):
    tool("llvm-mca")
    for command in ("gcc -O2", f"{ARM} -O2", f"{ARM} -O2 -fPIC -S"):
        diff = compared(*build(tmp_path, THREAD_LOCALS, command, versions=["base", "both"]))
        assert all(function.head["PerfScore"] > 0 for function in diff.functions)


def test_a_string_that_a_listing_cannot_show_is_not_called_the_same(tmp_path):
    base, head = build(tmp_path, STRINGS, "gcc -O2 -c", "objdump -dr", ["base", "edited"])
    for other in (base, head):
        assert "but strings or other data could not be compared" in headline(compared(base, other))


def test_processes_that_share_a_listing_judge_its_numbers_together(tmp_path, monkeypatch):
    sides = build(tmp_path, CONSTANTS, "gcc -O2 -fno-pie -no-pie", "objdump -d", ["base", "both"])
    monkeypatch.setattr(compare, "_SHARED_FROM_BYTES", 1)
    monkeypatch.setattr(compare, "_PARALLEL_FROM_BYTES", 1)
    assert compare_pairs([InputPair("x", "y", "z", *sides)], jobs=3) == compared(*sides)


def test_a_string_in_another_member_of_an_archive(tmp_path):
    (tmp_path / "a.c").write_text("extern const char text[]; const char *f() { return text; }")
    for side in ("base", "head"):
        (tmp_path / "b.c").write_text(f'const char text[] = "the {side}";')
        run("gcc", "-O2", "-c", "a.c", "b.c", cwd=tmp_path)
        run("ar", "rc", side, "a.o", "b.o", cwd=tmp_path)
    assert changed(tmp_path / "base", tmp_path / "head") == ["f"]


RUST = """
#[inline(never)] #[no_mangle] pub fn indexes(v: &[u32], i: usize) -> u32 { INDENT v[i] }
#[inline(never)] #[no_mangle] pub fn expects(v: Option<u32>) -> u32 { v.expect("the WORD") }
#[inline(never)] #[no_mangle] pub fn prints(x: u32) { println!("{x} of WORD"); }
#[inline(never)] #[no_mangle] pub fn divides(x: u32) -> u32 { 100 / x }
pub fn main() {
    let n = std::env::args().count();
    prints(indexes(&[1, 2], n) + expects((n > 1).then(|| 2)) + divides(n as u32));
}
"""


@pytest.mark.parametrize(
    "options",
    [
        "-O",
        "-O -Crelocation-model=static",
        "-O --crate-type=lib --emit=asm",
        "-Copt-level=0 --crate-type=lib --emit=obj",
        "-O --crate-type=rlib -Ccodegen-units=4",
    ],
)
def test_rust_s_panic_locations_may_shift(tmp_path, options):
    for side, comment, word in (("base", "", "one"), ("head", "/* a\ncomment */", "two")):
        (tmp_path / "a.rs").write_text(RUST.replace("INDENT", comment).replace("WORD", word))
        run("rustc", *options.split(), "a.rs", "-o", "out", cwd=tmp_path)
        (tmp_path / "out").rename(tmp_path / side)
    assert changed(tmp_path / "base", tmp_path / "head") == ["expects", "prints"]
