"""The content of a profile file, and the helpers that inspect it and choose its event."""

import mmap
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec

from triage.lib.decoding import choose_encoding, decode_blocks
from triage.lib.errors import InputError
from triage.lib.text import join_words, shorten
from triage.toolkit.profiles.limits import MAX_LINE_BYTES
from triage.toolkit.profiles.parsing.unpacking import map_as_utf8

HEAD_BYTES = 64 * 1024

# Stricter than a brace, with which folded stacks may begin too: "{main};run 12".
_JSON_OBJECT = re.compile(rb'\s*\{\s*["}]')
_JSON_ARRAY = re.compile(rb"\s*\[\s*[{\]]")
_ESCAPE = re.compile(rb"(?i)(?P<sound>\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w")
_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x1a]")
_NOT_UTF8 = (
    "The file was read as UTF-8, and bytes that do not fit show as \ufffd. "
    "If many do, name its encoding or save it as UTF-8."
)

_MAX_LISTED = 12


class ProfileSource:
    """An unpacked file. If it is text, it is in UTF-8 without a byte order mark."""

    # The event that the user asked for, or empty for the profile's default.
    event = ""

    def __init__(self, data: bytes | mmap.mmap, notes: Sequence[str] = ()) -> None:
        self.data = data
        self.notes = notes
        self.head = data[:HEAD_BYTES]
        self._newline = "\r" if b"\r" in self.head and b"\n" not in self.head else "\n"

    def release(self) -> None:
        """Drop the mapped pages from memory. They are paged in again when needed."""
        if isinstance(self.data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self.data.madvise(mmap.MADV_DONTNEED)

    def decoded(self, encoding: str | None) -> "ProfileSource":
        """Return the text as UTF-8, converted from the given or guessed encoding."""
        notes: list[str] = []
        codec = choose_encoding(self.data, encoding, notes.append)
        self.release()
        if codec == "utf-8":
            return ProfileSource(self.data, notes)
        text = decode_blocks(self.data, codec, "strict" if encoding else "replace")
        converted = map_as_utf8(text)
        self.release()
        return ProfileSource(converted, notes)

    def mended(self) -> "ProfileSource":
        """Return the JSON with truncated characters replaced, since strict JSON rejects them."""
        if not self.is_json:
            return self
        text, notes = self.data[:], self.notes
        try:
            text.decode()
        except UnicodeDecodeError:
            text, notes = text.decode(errors="replace").encode(), [*self.notes, _NOT_UTF8]
        return ProfileSource(_ESCAPE.sub(lambda found: found["sound"] or rb"\ufffd", text), notes)

    @property
    def is_json_array(self) -> bool:
        return bool(_JSON_ARRAY.match(self.head))

    @property
    def is_json(self) -> bool:
        return bool(_JSON_OBJECT.match(self.head)) or self.is_json_array

    @cached_property
    def is_plain_text(self) -> bool:
        """Whether the file is neither binary nor JSON."""
        return not self.is_json and not _CONTROL_CHARACTER.search(self.head)

    @cached_property
    def members(self) -> dict[str, msgspec.Raw]:
        """The undecoded members of the top-level JSON object. Empty for other files."""
        if not _JSON_OBJECT.match(self.head):
            return {}
        return msgspec.json.decode(self.data, type=dict[str, msgspec.Raw])

    @cached_property
    def first_lines(self) -> list[str]:
        """The lines of plain text that begin in `head`, without empty ones and # comments."""
        if not self.is_plain_text:
            return []
        lines = self._block(0).decode(errors="replace").split(self._newline)
        return [line.rstrip() for line in lines if line.strip() and not line.startswith("#")]

    def lines(self) -> Iterator[str]:
        """Yield each line, without trailing whitespace."""
        start = 0
        while block := self._block(start):
            start += len(block)
            text = block.decode(errors="replace").removesuffix(self._newline)
            yield from map(str.rstrip, text.split(self._newline))
            self.release()

    def _block(self, start: int) -> bytes:
        """Return a block of whole lines from the offset `start`."""
        least = start + HEAD_BYTES
        limit = least + MAX_LINE_BYTES
        end = self.data.find(self._newline.encode(), least, limit) + 1 or len(self.data)
        if end > limit:
            raise InputError(f"The file has a line of more than {MAX_LINE_BYTES // 10**6} MB.")
        return self.data[start:end]


def choose_event(events: Sequence[str], default: str, wanted: str) -> tuple[str, list[str]]:
    """Return the event, and a note that names the others. `wanted` is empty for the default."""
    if wanted and wanted not in events:
        raise InputError(f"The profile has no event {shorten(wanted, 40)}, but {_join(events)}.")
    event = wanted or default
    # pprof's count of samples is only another unit for the time.
    others = [each for each in events if each not in (event, "samples", "sample")]
    if not others:
        return event, []
    note = (
        f"The figures count {shorten(event, 40)}. The profile also has {_join(others)}, "
        "which `triage profile --event` shows."
    )
    return event, [note]


def _join(events: Sequence[str]) -> str:
    return join_words(shorten(event, 40) or "one without a name" for event in events[:_MAX_LISTED])
