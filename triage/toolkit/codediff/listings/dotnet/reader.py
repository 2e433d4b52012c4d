"""Parses .NET JIT listings from DOTNET_JitDisasm, jit-dasm or SuperPMI."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from triage.lib.errors import InputError
from triage.lib.text import shorten
from triage.toolkit.codediff.limits import MAX_FIGURE
from triage.toolkit.codediff.listings.dotnet.numbers import Cookies, mask_addresses
from triage.toolkit.codediff.listings.model import INDENT, ListedFunction, Listing, ParsedFunction
from triage.toolkit.codediff.model import CODE_SIZE, INSTRUCTIONS, PERF_SCORE, Metrics

OPENING = "; Assembly listing for method "
NO_NAMES = (
    "A listing of .NET has addresses that no comment names, so another string, type or static "
    "field may not show in it. A checked build of the JIT names them."
)
_CLOSING = "; Total bytes of code"
_FIGURES = {
    CODE_SIZE: re.compile(r"Total bytes of code:? (\d{1,12})"),
    INSTRUCTIONS: re.compile(r"instruction count:? (\d{1,12})"),
    PERF_SCORE: re.compile(r"PerfScore:? (\d{1,30}(?:[.,]\d+)?)"),
}
_METHOD_HASH = re.compile(r" \(MethodHash=\w+\)")
_LABEL = re.compile(r"\bG_M\d+_IG\d+\b")
_DATA = re.compile(r"RWD\d+\s|\s+d[bwdq]\s")
_ENCODING = re.compile(r"^(?:[0-9A-F]{2,} )+(?=[a-z])")
_PADDING = re.compile(r"align\b")
# JitDisasmDiffable prints this for every address and large constant.
_HIDDEN = re.compile(r"(?:0x)?D1FFAB1E(?!.* ; )", re.IGNORECASE)
# A quick test without parsing: that placeholder or an address, on a line with no comment.
_MAY_HIDE = re.compile(r"(?:D1FFAB1E|0x[0-9A-Fa-f]{9,12}\b|LSL #32)[^;]*$")


class _Method(NamedTuple):
    name: str
    code: list[str]
    closing: str


def read_dotnet(lines: Iterable[str]) -> Listing:
    methods, cookies = list(_methods(lines)), Cookies()
    for method in methods:
        cookies.learn(method.code)
    functions = [_function(method, cookies) for method in methods]
    digests = (function.digest() for function in functions)
    is_partial = any(each.numbers or _HIDDEN.search(each.fingerprint) for each in digests)
    return Listing(functions, {NO_NAMES} if is_partial else set())


def may_hide_names(lines: Iterable[str]) -> bool:
    return any(map(_MAY_HIDE.search, lines))


def _methods(lines: Iterable[str]) -> Iterator[_Method]:
    name, body = "", list[str]()
    for line in lines:
        if line.startswith(OPENING):
            if name:
                break
            name, body = _METHOD_HASH.sub("", line.removeprefix(OPENING)).strip(), []
        elif name and line.startswith(_CLOSING):
            yield _Method(name, [kept for each in body if (kept := _normalize_line(each))], line)
            name = ""
        elif name:
            body.append(line)
    if name:
        raise InputError(f"The listing of {shorten(name)} is cut short.")


def _function(method: _Method, cookies: Cookies) -> ListedFunction:
    name, code, closing = method
    metrics: Metrics = {INSTRUCTIONS: sum(line.startswith(INDENT) for line in code)}
    used = {label for line in code if not line.endswith(":") for label in _LABEL.findall(line)}
    code = [line for line in code if not _LABEL.fullmatch(line[:-1]) or line[:-1] in used]
    code, masked = mask_addresses(cookies.masked(code), name)
    labels = (line[:-1] for line in code if _LABEL.fullmatch(line[:-1]))
    numbers = {label: f"L{number}" for number, label in enumerate(labels, 1)}
    text = _LABEL.sub(lambda label: numbers.get(label[0], "L?"), "\n".join(code))
    for metric, pattern in _FIGURES.items():
        if found := pattern.search(closing):
            figure = min(float(found[1].replace(",", ".")), MAX_FIGURE)
            metrics[metric] = round(figure, 2) if metric == PERF_SCORE else int(figure)
    return ParsedFunction(name, text, metrics, masked=masked)


def _normalize_line(line: str) -> str:
    if label := _LABEL.match(line):
        return f"{label[0]}:"
    if _DATA.match(line):
        return " ".join(line.partition(";")[0].split())
    code, separator, comment = line.partition(";")
    text = _ENCODING.sub("", " ".join(code.split()))
    if not line[:1].isspace() or not text or _PADDING.match(text):
        return ""
    # A comment after an instruction names the type, string or method that it refers to.
    if not comment.lstrip().startswith(("'", '"')):
        comment = "" if comment.startswith(";") else " ".join(comment.partition(" ;;")[0].split())
    return f"{INDENT}{text} ; {comment.strip()}" if separator and comment else INDENT + text
