"""Finds where functions start in code that has no symbols."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from triage.toolkit.codediff.listings.machine_code.image import FILLER, Image
from triage.toolkit.codediff.listings.machine_code.objdump_index import PrintedFile, SymbolSpan
from triage.toolkit.codediff.listings.model.function import UNNAMED

_CALL = re.compile(r"\t(?:callq?|bl)\s+(?:0x)?([0-9a-f]+)\b(?!\()")
_BRANCH = re.compile(r"(?:j\w+|b(?:\.\w+)?|[ct]bn?z.*,)\s+(?:0x)?([0-9a-f]+)(?: <|$)")
_LAST = re.compile(r"(?:(?:repz?|bnd|notrack)\s+)?(?:ret[ql]?|jmp[ql]?|hlt|ud2|br?)(?:\s|$)")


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
