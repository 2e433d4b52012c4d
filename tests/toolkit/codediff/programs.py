"""Small programs in four versions: the base, with things moved, edited, and both."""

from typing import NamedTuple

from tests.support.toolchain import run


class Program(NamedTuple):
    source: str
    # The functions whose instructions the edits change, and those of which they change only data.
    in_code: set[str]
    in_data: frozenset[str] = frozenset()


PRELUDE = """
int puts(const char *);
#define KEPT __attribute__((noinline))
#ifdef EDITED
#define EITHER(base, edited) edited
#else
#define EITHER(base, edited) base
#endif
"""

THREAD_LOCALS = Program(
    """
// The first variable behind an anchor is reached by other instructions than the rest.
static __thread long leader;
KEPT long leads(void) { return leader++; }
#ifdef MOVED
__thread int early[1300] = {1};
static __thread long early_zeros[9];
KEPT int newcomer(int x) { early_zeros[x]++; return early[x] + early_zeros[x + 1]; }
#endif
__thread int shared = 3;
static __thread int first, second;
static __thread struct { int a, b, c[9]; } fields;
#ifdef MOVED
__thread char late[70];
#endif
KEPT int reads(void) { return shared; }
KEPT int counts(void) { return first++; }
KEPT int adds(int x) { return fields.b += x; }
KEPT int *points(void) { return &fields.c[2]; }
KEPT int indexes(int i) { return fields.c[i]; }
KEPT void loops(int n) { for (int i = 0; i < n; i++) if (puts("x")) first += i; else second--; }
KEPT int other_variable(void) { return EITHER(first, second) * 3; }
KEPT void other_field(int x) { fields.EITHER(b, c[0]) = x; }
KEPT int other_step(void) { return shared += EITHER(5, 6); }
int main(void) { return 0; }
""",
    {"other_variable", "other_field", "other_step"},
)

VARIABLES = Program(
    """
static long leader, zeros[3];
static int leading = 4;
static const int digits[] = {3, 1, 4, 1, 5, 9, 2, 6};
KEPT long leads(int x) { return leader++ + zeros[x]++ + leading++ + digits[x]; }
#ifdef MOVED
static int early[30] = {1}, early_zeros[20];
static const int early_table[] = {9, 8, 7, 6, 5, 4, 3, 2};
KEPT int newcomer(int x) { return early[x]++ + early_zeros[x]++ + early_table[x] + puts("early"); }
#endif
static int a = 1, b = 2, c, d, e, array[12];
static const int table[] = {5, 6, 7, 11, 2, EITHER(8, 9)};
static const int steady[] = {15, 16, 17, 111, 12, 1};
KEPT int mixes(int n) {
  c++; d += puts("x"); e--;
  for (int i = 0; i < n; i++) array[i] += c + puts("yy");
  return c;
}
KEPT int steps(int n) { a += n; return b++; }
KEPT int indexes(int i) { return array[i] + d + steady[i]; }
KEPT int sums(void) { int n = 0; for (int i = 0; i < 12; i++) n += puts("z") * array[i]; return n; }
KEPT int *points(void) { return &d; }
KEPT int other_variable(void) { return c * 3 + EITHER(d, e); }
KEPT int looks_up(int i) { return table[i]; }
int main(void) { return 0; }
""",
    {"other_variable"},
    frozenset({"looks_up"}),
)

STRINGS = Program(
    r"""
#ifdef MOVED
KEPT int newcomer(void) { return puts("an early string") + 1; }
#endif
long write(int, const void *, unsigned long);
const char exported[] = EITHER("exported one", "exported two");
static const char inner[] = EITHER("inner one", "inner two");
static const char *const outer[] = {inner, "plain", "other"};
const char *pointer = EITHER("pointed at", "pointed to");
char buffer[] = EITHER("buffer one", "buffer two");
const char unused[] = EITHER("unused one", "unused two");
int number = EITHER(0x4142, 0x4143);
KEPT int steady(void) { return puts("steady") + number; }
KEPT int plain(void) { return puts(EITHER("a  b", "a b ")) + 1; }
KEPT int with_nul(void) { return write(1, EITHER("ab\0cd", "ab\0ce"), 5) + 1; }
KEPT int utf16(void) { return write(1, EITHER(u"hello", u"hallo"), 10) + 1; }
KEPT int utf32(void) { return write(1, EITHER(U"hello", U"hellu"), 20) + 1; }
KEPT int exports(void) { return puts(exported) + 1; }
KEPT const char *nests(int i) { return outer[i]; }
KEPT const char *chooses(int i) {
  switch (i) { case 0: return "zero"; case 1: return "one"; case 2: return "second"; }
  return "many";
}
KEPT const char *switches(int i) {
  switch (i) {
    case 0: return "red"; case 1: return "green"; case 2: return "blue"; case 3: return "grey";
    case 4: return EITHER("pink", "punk"); case 5: return "black";
  }
  return 0;
}
int main(void) { return 0; }
""",
    set(),
    frozenset(
        {"plain", "with_nul", "utf16", "utf32", "exports", "nests", "switches"}
        | {"pointer (data)", "buffer (data)", "unused (data)"}
    ),
)

# With a fixed address, the variables start a little above 0x404000, and `large` spans the rest.
CONSTANTS = Program(
    """
#ifdef MOVED
int early[100] = {1};
KEPT int newcomer(int x) { return puts("an early string") + early[x]; }
#endif
int small[8] = {1}, large[40000];
KEPT int uses(int x) { return puts("one") + puts("two") + small[x] + large[x] + large[39999]; }
KEPT int *points(void) { return small; }
KEPT int adds(int x) { return x + EITHER(0x404321, 0x404331); }
KEPT int compares(int x) { return x == EITHER(0x408120, 0x408128); }
KEPT void stores(int *x) { *x = EITHER(0x409234, 0x409238); }
KEPT long returns(void) { return EITHER(0x40a345, 0x40a347); }
KEPT long rounds(void) { return EITHER(0x410000, 0x410013); }
KEPT int keeps(int x) { return x + 0x404121; }
KEPT long keeps_too(void) { return 0x40b123; }
int main(void) { return 0; }
""",
    {"adds", "compares", "stores", "returns", "rounds"},
)

VERSIONS = {"base": [], "moved": ["-DMOVED"], "edited": ["-DEDITED"]}
VERSIONS["both"] = VERSIONS["moved"] + VERSIONS["edited"]


def build(folder, program, command, printer="", versions=VERSIONS):
    (folder / "program.c").write_text(PRELUDE + program.source)
    for version in versions:
        run(*command.split(), *VERSIONS[version], "program.c", "-o", version, cwd=folder)
        if printer:
            (folder / version).write_bytes(run(*printer.split(), version, cwd=folder))
    return [folder / version for version in versions]
