"""Undoes the rewrites that AArch64 linkers make depending on where code or data is placed."""

import re
from collections.abc import Callable

from triage.toolkit.codediff.listings.machine_code.operands import LAST_NUMBER

PAGE_BYTES = 4096
# To work around a Cortex-A53 erratum, a load or store near a page's end moves to such a stub.
ERRATUM_STUB = re.compile(r"e843419@|__CortexA53843419_")

_ADR = re.compile(r"adr\s+(x\d+), (?:#(-?\w+)|[^<]+)")
# For the same erratum, an adrp at these offsets may become an adr.
_ERRATUM_OFFSETS = (0xFF8, 0xFFC)


def undo_rewrites(addresses: list[int], codes: list[str], code_at: Callable[[int], str]) -> None:
    """Restore the instructions that the compiler emitted. Modifies `codes` in place."""
    for index, code in enumerate(codes):
        if code.startswith("b\t") and ERRATUM_STUB.search(code):
            target = LAST_NUMBER.search(" ".join(code.partition(" <")[0].split()))
            codes[index] = (target and code_at(int(target[1], 16))) or code
        elif code.startswith("adr\t") and (adr := _ADR.match(code)):
            address = addresses[index]
            target_address = address + int(adr[2], 0) if adr[2] else int(adr[0].split()[-1], 16)
            page, rest = divmod(target_address, PAGE_BYTES)
            adrp = f"adrp {adr[1]}, {page * PAGE_BYTES:x}"
            is_own = addresses[0] <= target_address <= addresses[-1]
            if not rest and address % PAGE_BYTES in _ERRATUM_OFFSETS:
                codes[index] = adrp
            elif index and codes[index - 1].strip() == "nop" and not is_own:
                # LLD relaxes adrp + add to nop + adr if the data is near and aligned.
                codes[index - 1 : index + 1] = adrp, f"add {adr[1]}, {adr[1]}, #{rest:#x}"
