"""Splits the output of `go test` into that of each package."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from triage.toolkit.reports.parsing.builders import damaged_file_error
from triage.toolkit.reports.parsing.json_documents import document_at

_EVENT_STARTS = ('{"Time":', '{"Action":', '{"ImportPath":')
# It follows a tab if the test binary ended within a line.
_SUMMARY = re.compile(
    r"(?:^|\t)(ok|FAIL)(\s++)(\S++)\s++(?:\d[\d.]*+s\b|\(cached\)|\[(build|setup) failed\])"
)
_HEADER = re.compile(r"(goos|pkg): (\S++)$")


@dataclass
class Package:
    """One run of one test binary."""

    # Empty if the file does not say.
    name: str = ""
    # Tabs at their ends are kept, since one follows each benchmark's name.
    lines: list[str] = field(default_factory=list)
    headers: set[str] = field(default_factory=set)
    # PASS or FAIL, which the binary prints once it has run everything.
    verdict: str = ""
    # What `go test` says afterwards: ok, FAIL, or which step failed, build or setup.
    summary: str = ""


def split_packages(text: str) -> Iterator[Package]:
    for name, output in _outputs(text).items():
        for package in _split(output):
            package.name = package.name or name
            yield package


def _outputs(text: str) -> dict[str, str]:
    """Return each package's output. With `-json`, the packages' output is interleaved."""
    plain, summed_up = [], set()
    pieces = defaultdict(list)
    for line in text.split("\n"):
        if not line.lstrip().startswith(_EVENT_STARTS):
            plain.append(line)
            continue
        try:
            event = document_at(line.lstrip(), 0).value
        except json.JSONDecodeError:
            raise damaged_file_error(line) from None
        if "Action" not in event or "ImportPath" in event:
            continue
        name, output = str(event.get("Package", "")), str(event.get("Output", ""))
        pieces[name].append(output)
        if f"FAIL\t{name}" in output:
            summed_up.add(name)
        elif event["Action"] == "fail" and name and "Test" not in event and name not in summed_up:
            pieces[name].append(f"\nFAIL\t{name}\t0s\n")
    outputs = {name: "".join(output) for name, output in pieces.items()}
    return outputs | {"": outputs.get("", "") + "\n".join(plain)}


def _split(output: str) -> Iterator[Package]:
    package = Package()
    for raw in output.split("\n"):
        line = raw.strip()
        header = _HEADER.match(line)
        is_after_the_end = package.verdict and not package.name and line.startswith("Benchmark")
        if is_after_the_end or (header and (header[1] in package.headers or package.verdict)):
            yield package
            package = Package()
        package.lines.append(raw.lstrip())
        if header:
            package.headers.add(header[1])
            package.name = header[2] if header[1] == "pkg" else package.name
        elif line in ("PASS", "FAIL"):
            package.verdict = line
        elif (summary := _SUMMARY.search(line)) and _is_of_go(summary, package):
            package.name = package.name or summary[3]
            package.summary = summary[4] or summary[1]
            yield package
            package = Package()
    yield package


def _is_of_go(summary: re.Match[str], package: Package) -> bool:
    """Reject lookalikes such as "ok connected 5s", but accept a copy that has lost Go's tabs."""
    return summary[2] != " " or "/" in summary[3] or summary[3] == package.name
