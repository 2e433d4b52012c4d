"""Estimates PerfScore with llvm-mca, as the cycles for one pass through a function."""

import re
from collections.abc import Sequence

from triage.toolkit.codediff.listings.model import INDENT
from triage.toolkit.codediff.listings.tools import find_tool, run_tool

# Fixed processor models, so that every machine gives the same figures.
_TARGETS = {
    "x86-64": ("-mtriple=x86_64", "-mcpu=skylake-avx512"),
    "aarch64": ("-mtriple=aarch64", "-mcpu=cortex-a57"),
}
_OPTIONS = ("-iterations=1", "-all-views=false", "-summary-view")
_REFERENCE = re.compile(r"<.*>")
_OFFSET = re.compile(r"^((?:add|sub|mov[zk]) .*, |.*\[.*, )(?:#?:\w+:)?sym(?:[-+]\w+)?")
_INTEL = re.compile(r"\b(?<!%)(?:[re](?:[a-d]x|[sd]i|[sb]p)|xmm\d+)\b")
# GNU syntax that LLVM rejects.
_GNU_ONLY = re.compile(r"^(?:notrack|bnd|data16|addr32|cs|repz(?= ret)) |\bFLAT:")
_SCORE = re.compile(r"Code Region - f(\d+)\n(?:.*\n){1,12}?Block RThroughput: ([\d.]+)")
_REFUSED_LINE = re.compile(r"^<stdin>:(\d+):\d+: error", re.MULTILINE)
_ATTEMPTS = 4


def find_estimator() -> str | None:
    return find_tool("llvm-mca")


def estimate_scores(listings: Sequence[list[str]], architecture: str) -> dict[int, float]:
    """Return scores by index, omitting listings with instructions unknown to llvm-mca."""
    scores: dict[int, float] = {}
    if not (tool := find_estimator()) or architecture not in _TARGETS:
        return scores
    waiting = {i: _region(i, lines, architecture) for i, lines in enumerate(listings) if lines}
    for _ in range(_ATTEMPTS):
        if not waiting:
            break
        owners = [index for index, region in waiting.items() for _ in region]
        source = "".join(f"{line}\n" for region in waiting.values() for line in region)
        done = run_tool([tool, *_TARGETS[architecture], *_OPTIONS], text=source)
        lines = (min(int(number), len(owners)) for number in _REFUSED_LINE.findall(done.stderr))
        refused = {owners[line - 1] for line in lines}
        found = {int(index): float(score) for index, score in _SCORE.findall(done.stdout)}
        scores |= {index: score for index, score in found.items() if index not in refused}
        left = [index for index in waiting if index not in found and index not in refused]
        # llvm-mca stops at the first instruction that the processor model lacks.
        waiting = {index: waiting[index] for index in (left if refused else left[1:])}
    return scores


def _region(index: int, lines: list[str], architecture: str) -> list[str]:
    code = [
        _GNU_ONLY.sub("", _REFERENCE.sub("sym", line.strip()))
        for line in lines
        if line.startswith(INDENT) and not line.startswith(f"{INDENT}.")
    ]
    if architecture == "x86-64":
        syntax = ".intel_syntax noprefix" if any(map(_INTEL.search, code)) else ".att_syntax"
        return [syntax, f"# LLVM-MCA-BEGIN f{index}", *code, "# LLVM-MCA-END"]
    code = [_OFFSET.sub(r"\1#0", line.partition(" //")[0]) for line in code]
    return [f"# LLVM-MCA-BEGIN f{index}", *code, "# LLVM-MCA-END"]
