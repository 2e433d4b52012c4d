"""Parses frames that are written as one string, such as `run (https://example.org/a.js:3:14)`."""

import re

from triage.toolkit.profiles.model import Frame
from triage.toolkit.profiles.source_locations import ANONYMOUS, encode_position, is_anonymous

_POSITION = re.compile(
    r"(?::| line )(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?(?P<closed>\))?(?:\[\d+\])?$"
)
_POSITION_LENGTH = 40
# The usual form, `run (app.py:3)`, which one match takes apart.
_NAME_FILE_LINE = re.compile(r"([^(]*+)\(([^\s:()]++):(\d{1,9})\)")
# Without any of these, the string is a bare name.
_MARKUP = re.compile(r"[ +]|:\d")
_FILE = r"[^\s:()]+\.[a-zA-Z+]{1,5}"
# Patterns for the text before the line number, when the location is not in brackets.
_ENGINE_PATTERNS = [
    # V8's names for perf. The symbol is the compiler tier.
    re.compile(
        r"(?:JS|LazyCompile|Function|Script|Eval|InterpretedFunction):[~^+*]?'?"
        r"(?P<name>(?:[gs]et )?\S*) (?P<file>.+)"
    ),
    re.compile(r"(?P<name>)(?P<file>[\w+-]+://\S+|self-hosted|(?=\S*/)\S+\.(?:[cm]?js|jsm|html))"),
]
_SAMPLER_PATTERNS = [
    *_ENGINE_PATTERNS,
    re.compile(r"(?P<name>.+?) - (?P<file>.+)"),  # rbspy
    re.compile(r"(?P<file>[^\s:]+\.py|<[^:>]+>):(?P<name>[^\s:]+)"),  # Austin and Pyflame
    re.compile(rf"(?P<name>.*[^:])[: ](?P<file>{_FILE}|\?\?)"),  # stackcollapse-perf.pl
    re.compile(r"(?P<name>[^\s:.]+[.:]\S+)(?P<file>)"),  # async-profiler
]
_BRACKET = re.compile(r"[()]")
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".m", ".mm", ".rs", ".go", ".S", ".tcc")
_WITHOUT_LINE = re.compile(rf"(?P<name>.+) \((?P<file>{_FILE})\)")
_LIBRARY = re.compile(r"\.(?:so|dll|dylib|exe)\b")
_OFFSET = re.compile(r" ?\+ ?(?:0x[0-9a-f]+|\d+)$")


def parse_frame(location: str, category: str = "", *, names_start: bool = False) -> Frame:
    """Parse a frame. With `names_start`, its line is the function's first, not the one that ran."""
    if not _MARKUP.search(location):
        return Frame(location, "", "", category)
    if usual := _NAME_FILE_LINE.fullmatch(location):
        name, file, digits = usual.groups()
        name = name.rstrip() or ANONYMOUS
        return source_frame(name, file, int(digits), 0, category, location, names_start=names_start)
    name, is_native, rest = location.rpartition(" (in ")
    if is_native:
        return Frame(name, "", rest.partition(")")[0], category, spelling=location)
    found = _POSITION.search(location[-_POSITION_LENGTH:])
    place = None
    if found and found["closed"]:
        place = _parse_bracketed(location[: -len(found[0])])
    elif found:
        patterns = _ENGINE_PATTERNS if names_start else _SAMPLER_PATTERNS
        place = _parse_unbracketed(location[: -len(found[0])], patterns)
    if not (found and place):
        return _frame_without_line(location, category)
    name, file = place
    line, column = int(found["line"]), int(found["column"] or 0)
    name = name or ANONYMOUS
    return source_frame(name, file, line, column, category, location, names_start=names_start)


def source_frame(
    name: str,
    file: str,
    line: int,
    column: int = 0,
    category: str = "",
    spelling: str = "",
    *,
    names_start: bool = False,
) -> Frame:
    """Return a frame with a source location, setting `start` only if it identifies the function.

    Samplers give the line that ran, which must not split a function. JavaScript engines give the
    function's start, with a column. An anonymous function can be identified only by its line.
    """
    is_script = bool(file) and not file.endswith(_COMPILED)
    is_javascript_start = column > 0 and is_script and not file.endswith((".py", ".rb", ".php"))
    is_start = names_start or is_javascript_start or is_anonymous(name)
    start = encode_position(line, column) if is_start else 0
    return Frame(name, file, "", category, is_script, line, start, spelling)


def _parse_bracketed(text: str) -> tuple[str, str] | None:
    """Split into name and file. Both may contain brackets, as Ruby's "block (2 levels)" does."""
    opening = _first_unclosed(text) if ")" in text else text.find("(")
    if opening < 0:
        return None
    return text[:opening].rstrip(), _without_loaders(text[opening + 1 :]).removeprefix("at ")


def _first_unclosed(text: str) -> int:
    """Return the place of the first bracket that stays open, or else of the first that opens."""
    unclosed = []
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "(":
            unclosed.append(bracket.start())
        elif unclosed:
            unclosed.pop()
    return unclosed[0] if unclosed else text.find("(")


def _parse_unbracketed(text: str, patterns: list[re.Pattern[str]]) -> tuple[str, str] | None:
    script = _without_loaders(text)
    text = script if "://" in script else text
    found = next(filter(None, (pattern.fullmatch(text) for pattern in patterns)), None)
    return (found["name"], found["file"].removeprefix("??")) if found else None


def _without_loaders(script: str) -> str:
    """Strip the "loader -> " prefixes that old Firefox versions put before a script."""
    return script.rpartition(" -> ")[2]


def _frame_without_line(location: str, category: str) -> Frame:
    found = _WITHOUT_LINE.fullmatch(location) if location.endswith(")") else None
    if found and _LIBRARY.search(found["file"]):
        return Frame(found["name"], "", found["file"], category, spelling=location)
    if found:
        return source_frame(found["name"], found["file"], 0, category=category, spelling=location)
    # Keep an offset into a library, since nothing else identifies the code.
    if "+" in location and not _LIBRARY.search(location.rpartition("`")[2]):
        return Frame(_OFFSET.sub("", location) or location, category=category, spelling=location)
    return Frame(location, category=category)
