"""Names the variables that AArch64 assembly accesses through a section anchor."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from triage.toolkit.codediff.listings.assembly.data import lay_out
from triage.toolkit.codediff.listings.elf.variables import Variable, Variables
from triage.toolkit.codediff.listings.flow import NAME, RegisterValue
from triage.toolkit.codediff.listings.machine_code.aarch64_addresses import (
    BRANCH,
    REMARK,
    AddressFlow,
    branch_of,
)
from triage.toolkit.codediff.listings.model import with_offset

# GCC's anchors, and LLVM's.
ANCHOR = re.compile(r"(\.LANCHOR\d+|\.L_MergedGlobals[.\d]*)(?: ?\+ ?(\d+))?")
_MASK = ".Lanchor"


class Anchors:
    def __init__(
        self, sections: Iterable[list[str]], aliases: Mapping[str, str], sizes: Mapping[str, int]
    ) -> None:
        """`sections` holds the data's labels and statements; `aliases` the .set directives."""
        self._places: dict[str, tuple[Variables, int]] = {}
        for statements in sections:
            labels = [v._replace(size=sizes.get(v.name, v.size)) for v in lay_out(statements)]
            variables = Variables(each for each in labels if not ANCHOR.match(each.name))
            for start, _, name in labels:
                if ANCHOR.match(name):  # Such as ". + 8184".
                    further = aliases.get(name, "").partition("+")[2].strip()
                    offset = int(further) if further.isdigit() else 0
                    self._places[name] = variables, start + offset
        merged = defaultdict(list)
        for name, target in aliases.items():
            if anchor := ANCHOR.fullmatch(target):
                merged[anchor[1]].append(Variable(int(anchor[2] or 0), sizes.get(name, 0), name))
        self._places |= {name: (Variables(members), 0) for name, members in merged.items()}

    def resolve(self, statements: list[str]) -> None:
        """Replace anchor offsets with variable names in a function's statements, in place."""
        given = {}
        for index, text in enumerate(statements):
            if anchor := ANCHOR.search(text):
                statements[index] = ANCHOR.sub(_MASK, text)
                is_offset = "tlsdesc" in text or "gottprel" in text
                if anchor[1] in self._places and ("lo12" in text or "hi12" in text):
                    offset = int(anchor[2] or 0)
                    given[index] = RegisterValue(anchor[1], offset, index, is_relative=is_offset)
        if not given:
            return
        labels = {text[:-1]: index for index, text in enumerate(statements) if text.endswith(":")}
        branches = [
            branch_of(text, labels.get(text.split()[-1]) if BRANCH.match(text) else None, text)
            for text in statements
        ]
        addresses = AddressFlow(statements, branches, given)
        for index, (text, value, _) in addresses.uses.items():
            if addresses.is_anchor(index):
                statements[index] = text.replace(REMARK, "").replace(NAME, _MASK)
            elif value.base in self._places:
                name = self._name(value, is_end=index in addresses.compared)
                statements[index] = text.replace(NAME, f"<{name}>")

    def _name(self, value: RegisterValue, *, is_end: bool) -> str:
        variables, start = self._places[value.base]
        found = variables.at(start + value.offset, is_indexed=value.is_indexed, is_end=is_end)
        if not found:
            return with_offset(_MASK, value.offset)
        return with_offset(found.name, start + value.offset - found.start)
