"""Parses the frames that `perf script` prints, such as `4005b1 main+0x1c (/usr/bin/app)`."""

import re
from collections import defaultdict

from triage.toolkit.profiles.model import Frame, Stacks
from triage.toolkit.profiles.parsing.frame_strings import parse_frame

FRAME = re.compile(r"\s*+(?P<address>[0-9a-f]++)(?:\s++(?P<place>.*))?")

_OFFSET = re.compile(r"\+0x([0-9a-f]+)$")
# A JIT may compile one function many times, each at another address.
_JIT = re.compile(r"perf-\d+\.map|jitted-\d+-\d+\.so")
# Some versions of perf print bogus offsets.
_LONGEST_FUNCTION = 1 << 24
_PAGE = 4096


def parse_perf_frame(line: str) -> Frame | None:
    """Parse a frame. Its `line` holds the offset until `separate_namesakes` has run."""
    found = FRAME.fullmatch(line)
    if found is None:
        return None
    if not (place := found["place"]):
        return Frame(f"0x{found['address']}")
    symbol, has_object, path = place.replace(" (deleted))", ")").rpartition(" (")
    if not has_object:
        symbol, path = place, ""
    name, library = _OFFSET.sub("", symbol), path.removesuffix(")").rpartition("/")[2]
    if library in ("inlined", "[unknown]"):
        return Frame(name)
    if _JIT.fullmatch(library):
        return parse_frame(name, names_start=True)._replace(library="JIT")
    is_kernel = library.startswith(("[kernel", "vmlinux")) or ".ko" in library
    frame = Frame(name, "", library, "Kernel" if is_kernel else "")
    offset = int(symbol[len(name) + 1 :] or "-1", 16)
    if not 0 <= offset < _LONGEST_FUNCTION:
        return frame
    return frame._replace(line=offset, start=(int(found["address"], 16) - offset) % 2**64)


def separate_namesakes(stacks: Stacks) -> Stacks:
    """Tell apart static functions and overloads by address, since perf prints no source file."""
    reach: defaultdict[tuple[str, str], dict[int, int]] = defaultdict(dict)
    for frame in stacks.frames:
        if frame.start and not frame.file:
            ends = reach[frame.function, frame.library]
            ends[frame.start] = max(ends.get(frame.start, 0), frame.start + frame.line)
    starts = {key: _function_starts(ends) for key, ends in reach.items()}
    homes: defaultdict[str, set[tuple[str, int]]] = defaultdict(set)
    for (name, library), each in starts.items():
        homes[name] |= {(library, start) for start in each.values()}

    def placed(frame: Frame) -> Frame:
        if frame.file or frame.library == "JIT":
            return frame
        if frame.start:
            return frame._replace(line=0, start=starts[frame.function, frame.library][frame.start])
        # An inlined call has no library or address, so it joins the only function of its name.
        if len(home := homes.get(frame.function, set())) == 1:
            ((library, start),) = home
            if frame.library in ("", library):
                return frame._replace(library=library, start=start)
        return frame._replace(line=0)

    return Stacks(list(map(placed, stacks.frames)), stacks.frame, stacks.parent)


def _function_starts(ends: dict[int, int]) -> dict[int, int]:
    """Map start addresses to functions, merging code that overlaps or has the same page offset."""
    starts, by_place_in_page = {}, dict[int, int]()
    current, end = 0, -1
    for start in sorted(ends):
        if start > end:
            current = by_place_in_page.setdefault(start % _PAGE, start)
        starts[start], end = current, max(end, ends[start])
    return starts
