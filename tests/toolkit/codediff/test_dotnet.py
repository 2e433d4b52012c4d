import pytest

from triage.lib.errors import InputError
from triage.toolkit.codediff.compare import compare_pairs
from triage.toolkit.codediff.inputs import InputPair

METHOD = """\
; Assembly listing for method Shop.Cart:{name}(int):int:this (FullOpts)
; Emitting BLENDED_CODE for X64 with AVX - Unix
;  V00 this         [V00,T0{group}] (  3,  3   )     ref  ->  rdi

G_M{hash}_IG01:        ; bbWeight=1, gcrefRegs=0000 {{}}
       push     rbp
       mov      rdi, {handle}      ; {type}
       ; gcrRegs +[rdi]
       test     esi, esi
       jle      SHORT G_M{hash}_IG0{target}
       align    [{padding} bytes for IG02]
\t\t\t\t\t\t;; size=4 bbWeight=1 PerfScore 1.25
G_M{hash}_IG0{group}:  ;; offset=0x0004
       vmulsd   xmm0, xmm0, qword ptr [reloc @RWD00]
G_M{hash}_IG09:
       ret
RWD00  \tdq\t{constant}h\t;          1.5

; Total bytes of code {size}, prolog size 1, PerfScore {score}, instruction count 6, \
allocated bytes for code 40 (MethodHash=0a1b2c3d) for method Shop.Cart:{name}(int):int:this
; ============================================================

Unwind Info:
  SizeOfProlog      : 0x0{padding}
"""
BASE = {"name": "Total", "hash": 4711, "handle": "0x7F3A1C0E8AB0", "type": "Shop.Item"}
BASE |= {"target": 9, "group": 2, "padding": 0, "size": 30, "score": "9.50"}
BASE |= {"constant": "3FF8000000000000"}


@pytest.fixture
def compared(tmp_path):
    def compare(head):
        (tmp_path / "base").write_text(METHOD.format(**BASE))
        (tmp_path / "head").write_text(head, encoding="utf-8-sig", newline="\r\n")
        return compare_pairs([InputPair("x", "y", "z", tmp_path / "base", tmp_path / "head")])

    return compare


def test_labels_handles_and_padding_are_no_diff(compared):
    moved = {"hash": 12, "group": 3, "padding": 4, "handle": "0x7F99AA001230"}
    assert compared(METHOD.format(**BASE | moved)).is_clean


@pytest.mark.parametrize(
    "edit", [{"target": 2}, {"type": "Shop.Gift"}, {"constant": "4004000000000000"}], ids=str
)
def test_an_edit_has_the_listings_own_figures(compared, edit):
    diff = compared(METHOD.format(**BASE | edit | {"size": 33, "score": "12.25"}))
    [function] = diff.functions
    assert function.name == "Shop.Cart:Total(int):int:this (FullOpts)"
    assert function.base == {"CodeSize": 30, "Instructions": 6, "PerfScore": 9.5}
    assert function.head == {"CodeSize": 33, "Instructions": 6, "PerfScore": 12.25}
    assert not diff.totals[0].is_estimate


def test_a_release_runtime_gives_no_score(compared):
    text = "; Assembly listing for method A:B()\n       ret\n; Total bytes of code 1\n"
    added = next(function for function in compared(text).functions if not function.base)
    assert added.head == {"CodeSize": 1, "Instructions": 1}


def test_a_listing_that_is_cut_short_is_an_error(compared):
    with pytest.raises(InputError, match=r"head: The listing of Shop\.Cart:Total.* is cut short"):
        compared(METHOD.format(**BASE)[:300])


def method(name, *lines):
    body = "".join(f"{line}\n" if line.endswith(":") else f"       {line}\n" for line in lines)
    return f"; Assembly listing for method A:{name}\n{body}; Total bytes of code 9\n"


def x64_cookie(cookie, constant=0x123456789ABC):
    is_large = cookie >= 1 << 31
    load, operand = ([f"mov rax, {cookie:#X}"], "rax") if is_large else ([], f"{cookie:#X}")
    lines = [
        *load,
        f"mov qword ptr [rbp-0x08], {operand}",
        f"mov rcx, {constant:#X}",
        "xor rdx, rcx",
        *load,
        f"cmp qword ptr [rbp-0x08], {operand}",
        "je SHORT G_M1_IG02",
        "call CORINFO_HELP_FAIL_FAST",
        "G_M1_IG02:",
    ]
    # One that never returns stores the cookie, but does not check it.
    throws = method("Throws()", *lines[: len(load) + 1], "call CORINFO_HELP_THROW")
    return (method("Sum():int", *lines) + throws).replace("0X", "0x")


def arm_number(register, number):
    parts = [(shift, part) for shift in (16, 32) if (part := number >> shift & 0xFFFF)]
    rest = [f"movk {register}, #0x{part:X} LSL #{shift}" for shift, part in parts]
    return [f"movz {register}, #0x{number & 0xFFFF:X}", *rest]


def arm_cookie(cookie, constant=0x123456789ABC):
    return method(
        "Sum():int",
        *arm_number("x1", cookie),
        "str x1, [fp, #-0x90]",
        *arm_number("x2", 0xFFFF_0000_0000 + 8 * (cookie % 9999)),
        "ldr x2, [x2]",
        *arm_number("x3", constant),
        "eor x2, x2, x3",
        *arm_number("xip0", cookie),
        "ldr xip1, [fp, #-0x90]",
        "cmp xip0, xip1",
        "beq G_M1_IG02",
        "bl CORINFO_HELP_FAIL_FAST",
        "G_M1_IG02:",
    )


@pytest.fixture
def between(tmp_path):
    def compare(base, head):
        for side, text in (("base", base), ("head", head)):
            (tmp_path / side).write_text(text)
        return compare_pairs([InputPair("x", "y", "z", tmp_path / "base", tmp_path / "head")])

    return compare


@pytest.mark.parametrize("cookie", [0xF729C, 0xA016C67C2C14])
@pytest.mark.parametrize("listing", [x64_cookie, arm_cookie])
def test_the_stack_cookie_is_no_diff_but_a_constant_beside_it_is(between, listing, cookie):
    assert between(listing(0xF6058), listing(cookie)).is_clean
    [example] = between(listing(0xF6058), listing(cookie, 0x123456789ABD)).examples
    assert sum(old != new for old, new in zip(example.base, example.head, strict=True)) == 1


@pytest.mark.parametrize(
    ("name", "use"),
    [("F():int", "xor rax, rdi"), ("F():int", "add rax, rdi"), ("F():long", "ret")],
)
def test_a_constant_that_looks_like_an_address_is_compared(between, name, use):
    sides = (method(name, f"mov rax, 0x7F123456789{digit}", use) for digit in "08")
    [example] = between(*sides).examples
    assert "0x7f1234567898" in example.head[0].lower()


@pytest.mark.parametrize("other", ["0x7F763F800A28", "0x7F9912000A28", "0x235F9800220"])
def test_a_string_that_no_comment_names_is_not_called_the_same(between, other):
    sides = (method("F():System.String", f"mov rax, {n}", "ret") for n in ("0x7F763F800A28", other))
    diff = between(*sides)
    assert (diff.any_diffs, diff.partial_inputs) == (False, 1)


def test_spaces_count_in_a_string(between):
    sides = (method("F()", f"mov rax, 0x7F763F800A28 ; '{text}'") for text in ("a b", "a  b"))
    assert between(*sides).any_diffs
