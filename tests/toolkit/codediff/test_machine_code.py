"""One program, built and printed in many ways: what moved is no diff, and each edit is one."""

import shutil
from functools import cache

import pytest

from tests.support.toolchain import changed, compared, run, symbol_sizes, tool
from triage.toolkit.codediff.listings import open_listing

PROGRAM = """
#include <stdio.h>
#include <stdlib.h>
#define KEPT __attribute__((noipa))
#ifdef MOVED
static int early[40] = {1};
static const short early_table[] = {9, 8, 7, 6, 5, 4, 3, 2, 1};
KEPT double newcomer(int x) {
  static int calls;
  puts("a string before all others");
  switch (x) { case 0: early[3]++; case 1: x *= 5; case 2: x ^= 9; case 3: x -= 4; case 4: x *= x; }
  return early[x] + early_table[x] + calls++ * 9.25;
}
#endif
static int fields[4] = {1, 2, 3, 4};
static const int table[] = {5, 6, 7, 8 + TABLE};
static const char *const names[] = {"one", NAME};
KEPT int first(int x) { return x + 11; }
KEPT int second(int x) { return x * 13; }
static __attribute__((noinline)) int cloned(int x, int y) { return x * y + rand(); }
KEPT int calls_clone(int x) { return cloned(x, 7) + cloned(x + 1, 7); }
KEPT int immediate(int x) { return x ^ (0x404321 + IMMEDIATE); }
KEPT int calls(int x) { return CALLEE(x) + 1; }
KEPT int calls_out(const char *x) { return FOREIGN(x) + 1; }
KEPT int prints(void) { return puts(STRING) + 1; }
KEPT double scales(double x) { return x * FACTOR; }
KEPT int looks_up(int x) { return table[x]; }
KEPT const char *named(int x) { return names[x]; }
KEPT void stores(int x) { fields[FIELD] = x; }
KEPT int counts(int x) { static int calls; return fields[x] + calls++; }
KEPT int loops(int *x, int n) { int sum = 0; while (n--) sum += first(*x++); return sum; }
KEPT int chooses(int x, int y) {
  switch (x) {
    case 0: case CASE: return y + 1;
    case 1: case 11 - CASE: return y * 7;
    case 2: return y - 9;
    case 3: return first(y);
    case 4: return y ^ 5;
    case 7: return y / 3;
  }
  abort();
}
KEPT void branches(void) { __asm__("jz " TARGET "; cld; 1: cld; 2: cld"); }
int main(int count, char **words) { return first(count) + second(count); }
"""
BASE = {
    "IMMEDIATE": "0",
    "CALLEE": "first",
    "FOREIGN": "puts",
    "STRING": '"hello"',
    "FACTOR": "1.5",
    "TABLE": "0",
    "NAME": '"two"',
    "FIELD": "1",
    "CASE": "5",
    "TARGET": '"1f"',
}
EDITED = {
    "IMMEDIATE": "1",
    "CALLEE": "second",
    "FOREIGN": "remove",
    "STRING": '"hallo"',
    "FACTOR": "2.5",
    "TABLE": "1",
    "NAME": '"too"',
    "FIELD": "2",
    "CASE": "6",
    "TARGET": '"2f"',
}
IN_CODE = {"immediate", "calls", "calls_out", "branches", "stores"}
IN_DATA = {"prints", "scales", "looks_up", "named", "chooses"}
BUILDS = {
    "object": "-O2 -c",
    "sections": "-O2 -c -ffunction-sections -fdata-sections",
    "fixed object": "-O2 -c -fno-pie",
    "unoptimised": "-O0 -c",
    "pie": "-O2 -fpie -pie",
    "small": "-Os -fpie -pie",
    "fixed": "-O2 -fno-pie -no-pie",
    "library": "-O2 -fPIC -shared",
    "no plt": "-O2 -fPIC -shared -fno-plt",
    "stripped library": "-O2 -fPIC -shared -s",
    "stripped": "-O2 -fpie -pie -s",
    "assembly": "-O2 -S",
    "debug assembly": "-O2 -S -g -fverbose-asm",
    "intel assembly": "-O2 -S -masm=intel",
}
PRINTERS = [
    "objdump -dr",
    "objdump -drwC",
    "objdump -dr --no-show-raw-insn",
    "objdump -dr -Mintel",
    "llvm-objdump -dr",
    "llvm-objdump -dr --no-show-raw-insn --x86-asm-syntax=intel",
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    @cache
    def build(kind, version):
        folder = tmp_path_factory.mktemp("build")
        (folder / "program.c").write_text(PROGRAM)
        values = EDITED if "edited" in version else BASE
        values = values | ({"MOVED": "1"} if "moved" in version else {})
        defines = [f"-D{name}={value}" for name, value in values.items()]
        # Functions are then in the order of the source.
        order = "-fno-toplevel-reorder"
        run("gcc", *BUILDS[kind].split(), order, *defines, "program.c", "-o", "out", cwd=folder)
        return folder / "out"

    return build


def printed(path, printer, ending=b"\n"):
    listing = path.with_name("listing")
    listing.write_bytes(run(*printer.split(), path).replace(b"\n", ending))
    return listing


@pytest.mark.parametrize("kind", [kind for kind in BUILDS if kind != "stripped"])
def test_what_moved_is_no_diff_and_each_edit_is_one(built, kind):
    base = built(kind, "base")
    assert changed(base, built(kind, "moved")) == ["newcomer"]
    hidden = {"stores"} if "stripped" in kind else set()
    assert changed(base, built(kind, "edited")) == sorted((IN_CODE | IN_DATA) - hidden)


def test_stripped_functions_are_matched_by_their_code(built):
    base = built("stripped", "base")
    added = compared(base, built("stripped", "moved")).functions
    assert [(f.base, f.head["CodeSize"]) for f in added] == [
        ({}, symbol_sizes(built("pie", "moved"))["newcomer"])
    ]
    sizes = symbol_sizes(built("pie", "base"))
    edited = compared(base, built("stripped", "edited")).functions
    # A variable without a name cannot be told from another.
    expected = [sizes[name] for name in (IN_CODE | IN_DATA) - {"stores"}]
    assert sorted(f.base["CodeSize"] for f in edited) == sorted(expected)


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize("kind", ["object", "pie", "fixed", "library"])
def test_listings(built, kind, printer):
    base, moved, edited = (printed(built(kind, v), printer) for v in ("base", "moved", "edited"))
    assert changed(base, moved) == ["newcomer"]
    diff = compared(base, edited)
    # In an object, a local variable is only a distance into its section.
    expected = IN_CODE - {"stores"} if kind == "object" else IN_CODE
    assert {function.name for function in diff.functions} == expected
    assert any("has no data" in note for note in diff.notes)


@pytest.mark.parametrize("printer", ["objdump -d", "llvm-objdump -d"])
@pytest.mark.parametrize("kind", ["stripped", "stripped library"])
def test_listings_of_stripped_files(built, kind, printer):
    base, moved, edited = (printed(built(kind, v), printer) for v in ("base", "moved", "edited"))
    assert {bool(function.base) for function in compared(base, moved).functions} == {False}
    assert len(changed(base, edited)) == len(IN_CODE - {"stores"})


@pytest.mark.parametrize("printer", ["objdump -d", "llvm-objdump -d"])
@pytest.mark.parametrize("ending", [b"\r\n", b"  \n", b" \t\r\n"])
def test_line_endings_are_no_diff(built, tmp_path, printer, ending):
    base = shutil.copy(printed(built("pie", "base"), printer), tmp_path)
    head = printed(built("pie", "moved"), printer, ending)
    assert changed(tmp_path / base, head) == ["newcomer"]


def test_an_object_listed_without_relocations_says_what_it_hides(built):
    base, head = (printed(built("object", v), "objdump -d") for v in ("base", "edited"))
    assert any("without -r" in note for note in compared(base, head).notes)
    assert changed(base, printed(built("object", "moved"), "objdump -d")) == ["newcomer"]


@pytest.mark.parametrize("option", ["-pie", "-no-pie"])
def test_the_cpp_library_is_the_same_after_other_code(tmp_path, option):
    library = run("g++", "-print-file-name=libstdc++.a").decode().strip()
    (tmp_path / "base.c").write_text("int main() {}")
    (tmp_path / "head.c").write_text(
        'int a[999] = {1}; const char *newcomer(int x) { return "text" + a[x]; } int main() {}'
    )
    whole = ["-Wl,--whole-archive", library, "-Wl,--no-whole-archive", "-lm"]
    for side in ("base", "head"):
        run("gcc", "-O2", option, f"{side}.c", *whole, "-o", side, cwd=tmp_path)
    assert changed(tmp_path / "base", tmp_path / "head") == ["newcomer"]


@pytest.mark.parametrize("printer", [None, *PRINTERS])
@pytest.mark.parametrize("kind", ["object", "sections", "pie"])
def test_sizes_agree_with_nm(built, kind, printer):
    path = built(kind, "base")
    with open_listing(printed(path, printer) if printer else path) as listing:
        sizes = {f.name: f.digest().metrics.get("CodeSize") for f in listing.functions}
    expected = symbol_sizes(path)
    if printer and "no-show-raw" in printer:  # The length of a section's last one is not shown.
        expected = {name: size for name, size in expected.items() if sizes[name] is not None}
    assert len(expected) > 12
    assert {name: sizes[name] for name in expected} == expected


CPP = """
#include <stdexcept>
#include <string>
#ifdef MOVED
std::string newcomer(int x) { if (x) throw std::runtime_error("early"); return "text"; }
#endif
struct Shape { virtual int area() const; virtual ~Shape(); };
int Shape::area() const { return AREA; }
Shape::~Shape() {}
Shape *make(int x) { if (x < 0) throw std::runtime_error("negative"); return new Shape; }
"""


@pytest.mark.parametrize("options", ["-c", "-S", "-shared -fPIC"])
def test_cpp_names_are_demangled(tmp_path, options):
    (tmp_path / "a.cc").write_text(CPP)
    for name, defines in (("base", ["-DAREA=1"]), ("head", ["-DAREA=2", "-DMOVED"])):
        run("g++", "-O2", *options.split(), *defines, "a.cc", "-o", name, cwd=tmp_path)
    names = changed(tmp_path / "base", tmp_path / "head")
    assert [name for name in names if "newcomer" not in name] == ["Shape::area() const"]


@pytest.mark.parametrize("form", ["archive", "listing", "library"])
def test_local_functions_of_one_name_stay_apart(tmp_path, form):
    source = "static __attribute__((noipa)) int f(int x) { return x + %d; }"
    source += "int %s() { return f(1); }"
    for side, numbers in (("base", (1, 2, 3)), ("head", (2, 1, 3))):
        for name, number in zip("abc", numbers, strict=True):
            (tmp_path / f"{name}.c").write_text(source % (number, name))
        run("gcc", "-O2", "-c", "-fPIC", "a.c", "b.c", "c.c", cwd=tmp_path)
        linking = ("gcc", "-shared", "-o") if form == "library" else ("ar", "rc")
        run(*linking, side, "a.o", "b.o", "c.o", cwd=tmp_path)
        if form == "listing":
            (tmp_path / side).write_bytes(run("objdump", "-dr", tmp_path / side))
    diff = compared(tmp_path / "base", tmp_path / "head")
    ending = "c" if form == "library" else "o"
    assert [(f.name, f.file) for f in diff.functions] == [("f", f"z({n}.{ending})") for n in "ab"]


ARM = """
.macro function name
.globl \\name
.type \\name, @function
\\name:
.endm
.if MOVED
function newcomer
  adrp x0, .Learly
  add x0, x0, :lo12:.Learly
  .rept 1100
  mov x1, x2
  .endr
  ret
.size newcomer, .-newcomer
.endif
function prints
  adrp x0, .Ltext
  add x0, x0, :lo12:.Ltext
  b loads
.size prints, .-prints
function loads
  adrp x1, variable
  ldr w1, [x1, :lo12:variable]
  cbz w1, 1f
  ldr w0, [x2, #8]
1: ret
.size loads, .-loads
function calls
.if EDITED
  bl loads
.else
  bl prints
.endif
  ret
.size calls, .-calls
.section .rodata.str1.1,"aMS",@progbits,1
.if MOVED
.Learly: .asciz "early"
.endif
.if EDITED
.Ltext: .asciz "hallo"
.else
.Ltext: .asciz "hello"
.endif
.data
.zero 5000 * MOVED
.type variable, @object
variable: .word 1
.size variable, 4
"""


@pytest.mark.parametrize("is_printed", [False, True])
@pytest.mark.parametrize("is_linked", [False, True])
def test_aarch64(tmp_path, is_linked, is_printed):
    tool("llvm-objdump")
    (tmp_path / "a.s").write_text(ARM)

    def build(moved, edited):
        path = tmp_path / f"{moved}{edited}"
        symbols = [f"--defsym=MOVED={moved}", f"--defsym=EDITED={edited}"]
        run("llvm-mc", "-triple=aarch64", "-filetype=obj", *symbols, tmp_path / "a.s", "-o", path)
        if is_linked:
            run("ld.lld", "--no-relax", "-e", "calls", path, "-o", path)
        if is_printed:
            path.write_bytes(run("llvm-objdump", "-dr", path))
        return path

    base = build(0, 0)
    assert changed(base, build(1, 0)) == ["newcomer"]
    functions = compared(base, build(0, 1)).functions
    sizes = {function.name: function.head["CodeSize"] for function in functions}
    assert sizes == ({"calls": 8} if is_printed else {"calls": 8, "prints": 12})
    assert all(function.head["PerfScore"] > 0 for function in functions)
