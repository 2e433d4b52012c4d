"""Builds a listing from objdump's output."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import PurePosixPath
from typing import IO

from triage.lib.errors import InputError
from triage.toolkit.codediff.listings.elf.data import ElfData
from triage.toolkit.codediff.listings.elf.other_strings import other_strings
from triage.toolkit.codediff.listings.elf.parser import SECTION_SPACING, Elf
from triage.toolkit.codediff.listings.machine_code.aarch64 import ERRATUM_STUB
from triage.toolkit.codediff.listings.machine_code.image import FILLER, Image
from triage.toolkit.codediff.listings.machine_code.machine_function import MachineFunction
from triage.toolkit.codediff.listings.machine_code.objdump_index import (
    Layout,
    PrintedFile,
    PrintedSection,
    Printout,
    SymbolSpan,
)
from triage.toolkit.codediff.listings.model import UNNAMED, Listing

_CALL = re.compile(r"\t(?:callq?|bl)\s+(?:0x)?([0-9a-f]+)\b(?!\()")
_BRANCH = re.compile(r"(?:j\w+|b(?:\.\w+)?|[ct]bn?z.*,)\s+(?:0x)?([0-9a-f]+)(?: <|$)")
_LAST = re.compile(r"(?:(?:repz?|bnd|notrack)\s+)?(?:ret[ql]?|jmp[ql]?|hlt|ud2|br?)(?:\s|$)")

NO_DATA = (
    "A listing of objdump has no data, so a changed string or floating-point constant does not "
    "show in it, and another variable may not. Compare the ELF files to see those too."
)
_NO_RELOCATIONS = (
    "A listing of an unlinked object has no relocations. If it was made without -r, a changed "
    "call target does not show in it."
)
_STRIPPED = (
    "A file is stripped, so its local functions have numbers in the place of names, and the use "
    "of another local variable, or a changed string in one, may not show."
)

_ARCHITECTURES = {"x86-64": "x86-64", "i386": "i386", "aarch64": "aarch64", "arm64": "aarch64"}
_STUBS = re.compile(r"\.i?plt\b|.*__stubs")
# Where there is no symbol, objdump gives the section or a distance from the next symbol.
_NO_SYMBOL = re.compile(r".*[-+]0x[0-9a-f]+")
_HAS_RELOCATION = re.compile(rb"\t[0-9a-f]+: +[A-Z]")
_SAMPLE_BYTES = 1 << 16


def split_stripped(
    image: Image, printed: PrintedFile, spans: list[SymbolSpan], frames: dict[int, int]
) -> list[SymbolSpan]:
    """Split spans into functions. `frames` has the known function sizes by address."""
    texts = (image.printout.text(s.start, s.stop) for each in printed.sections for s in each.spans)
    called = {int(target, 16) for text in texts for target in _CALL.findall(text)}
    known = sorted({*frames, *called, *(span.address for span in spans), 1 << 64})
    pieces = []
    for span in spans:
        starts = [(span.address, span.start), *_starts(image, span, known, frames), (0, span.stop)]
        for (address, start), (_, stop) in pairwise(starts):
            name = span.name if start == span.start else UNNAMED
            pieces.append(SymbolSpan(name, address, start, stop))
    return pieces


def _starts(
    image: Image, span: SymbolSpan, known: list[int], frames: dict[int, int]
) -> Iterator[tuple[int, int]]:
    """Yield function starts: known ones, and those after an exit that no branch jumps over."""
    # With latin-1, offsets in the text equal offsets in the file.
    text = image.printout.raw(span.start, span.stop).decode("latin-1")
    end = span.address + frames.get(span.address, 0)
    limit, reach, has_ended = known[bisect_right(known, span.address)], span.address, False
    for line in image.layout.instructions.finditer(text):
        address, instruction = int(line[1], 16), line[2].rstrip()
        if FILLER.match(instruction) and address != limit:
            continue
        if address >= end and (address >= limit or (has_ended and address > reach)):
            yield address, span.start + line.start()
            end = address + frames.get(address, 0)
        limit = known[bisect_right(known, address)] if address >= limit else limit
        if (branch := _BRANCH.match(instruction)) and int(branch[1], 16) < limit:
            reach = max(reach, int(branch[1], 16))
        has_ended = address < end or bool(_LAST.match(instruction))


def read_objdump(file: IO[bytes], elf_members: Sequence[Elf] = ()) -> Listing:
    """Read objdump's output. `elf_members` are the disassembled files, if available."""
    printout, listing = Printout(file), Listing()
    if not printout.files or (elf_members and len(elf_members) != len(printout.files)):
        raise InputError("It is not what objdump -d prints for ELF files.")
    owners: dict[str, ElfData] = {}
    for index, printed in enumerate(printout.files):
        elf = elf_members[index] if elf_members else None
        if any(not section.spans for section in printed.sections):
            raise InputError("A section has no function, so the listing is cut short or unknown.")
        if printed.sections:
            data = _read_file(printout, printed, elf, listing, owners)
        else:
            data = ElfData(elf, tuple, owners) if elf else None
        if data:
            listing.other_strings.append(partial(other_strings, data, _member(printout, printed)))
    listing.notes |= set() if elf_members else {NO_DATA}
    if not elf_members and not listing.functions and printout.has_more_than_headings():
        raise InputError("It has no code. Make it with objdump -d.")
    return listing


def _read_file(
    printout: Printout,
    printed: PrintedFile,
    elf: Elf | None,
    listing: Listing,
    owners: dict[str, ElfData],
) -> ElfData | None:
    first = printed.sections[0].spans[0]
    sample = printout.text(first.start, min(first.stop, first.start + _SAMPLE_BYTES))
    known = (name for word, name in _ARCHITECTURES.items() if word in printed.format)
    is_relocatable = elf.is_relocatable if elf else first.address == 0
    architecture = next(known, "" if printed.format else "x86-64")
    image = Image(printout, Layout(sample), architecture, is_relocatable, elf, owners)
    is_stripped = not is_relocatable and any(map(_lacks_symbols, printed.sections))
    member = _member(printout, printed)
    symbols = {s.address: s for s in (elf.symbols if elf else ()) if s.is_function and s.size}
    frames = elf.frames() if elf and is_stripped else {}
    for section, base in zip(printed.sections, _bases(printed, image, elf), strict=True):
        is_stubs = bool(_STUBS.match(section.name))
        spans = [_normalize_name(span, section) for span in section.spans]
        if is_stripped and not is_stubs:
            spans = split_stripped(image, printed, spans, frames)
        for span, following in zip(spans, [*spans[1:], None], strict=True):
            symbol = symbols.get(base + span.address)
            size = symbol.size if symbol else frames.get(span.address)
            function = MachineFunction(image, span, base, size, following and following.address)
            function.place = member or (symbol.source if symbol else "")
            image.add(function)
            listing.functions += [] if is_stubs or _is_erratum_stub(span, following) else [function]
        image.section_addresses[section.name] = base
    image.finish(is_stripped=is_stripped)
    listing.notes |= {_STRIPPED} if is_stripped else set()
    if not elf and is_relocatable and not _has_relocations(printout, printed):
        listing.notes.add(_NO_RELOCATIONS)
    return image.data


def _is_erratum_stub(span: SymbolSpan, following: SymbolSpan | None) -> bool:
    """Return whether this is an erratum stub, or the branch that GNU ld puts before them."""
    return bool(ERRATUM_STUB.match((following if following and span.name == "$x" else span).name))


def _lacks_symbols(section: PrintedSection) -> bool:
    return section.name == ".text" and _normalize_name(section.spans[0], section).name == UNNAMED


def _normalize_name(span: SymbolSpan, section: PrintedSection) -> SymbolSpan:
    name = span.name
    if "0x" not in name and "@@" not in name and name != section.name:
        return span
    if name == section.name or _NO_SYMBOL.fullmatch(name):
        return span._replace(name=UNNAMED if section.name == ".text" else section.name)
    return span._replace(name=re.sub(r"@@Base$|(?<=\*ABS\*)\+0x[0-9a-f]+", "", name))


def _member(printout: Printout, printed: PrintedFile) -> str:
    """Return the archive member's name. LLVM prints it as lib.a(member.o)."""
    name = printed.name if len(printout.files) > 1 else ""
    return PurePosixPath(name.removesuffix(")").rpartition("(")[2]).name


def _bases(printed: PrintedFile, image: Image, elf: Elf | None) -> Iterator[int]:
    """Yield the offset to add to each section's printed addresses."""
    sections = iter(elf.sections if elf else ())
    for number, section in enumerate(printed.sections, 1):
        if not image.is_relocatable:
            yield 0
        else:
            found = (s.address for s in sections if s.name == section.name and s.size)
            yield next(found, number * SECTION_SPACING)


def _has_relocations(printout: Printout, printed: PrintedFile) -> bool:
    spans = (span for section in printed.sections for span in section.spans)
    return any(_HAS_RELOCATION.search(printout.raw(span.start, span.stop)) for span in spans)
