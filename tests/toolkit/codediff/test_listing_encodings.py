import pytest

from triage.toolkit.codediff.compare import compare_pairs
from triage.toolkit.codediff.inputs import InputPair

OBJDUMP = (
    "Disassembly of section .text:\n\n0000000000000000 <f>:\n   0:\tmov    ${},%eax\n   5:\tret\n"
)
ASSEMBLY = (
    "\t.text\n\t.globl f\n\t.type f, @function\nf:\n\tmovl ${}, %eax\n\tret\n\t.size f, .-f\n"
)


@pytest.mark.parametrize("listing", [OBJDUMP, ASSEMBLY], ids=["objdump", "assembly"])
def test_a_listing_from_powershell_compares_like_the_plain_one(tmp_path, listing):
    def compared(encoding):
        (tmp_path / "head").write_text(listing.format("0x2"), encoding, newline="\r\n")
        return compare_pairs([InputPair("x", "y", "z", tmp_path / "base", tmp_path / "head")])

    (tmp_path / "base").write_text(listing.format("0x1"))
    assert compared("utf-16") == compared("utf-8")
    assert "0x2" in str(compared("utf-16"))
