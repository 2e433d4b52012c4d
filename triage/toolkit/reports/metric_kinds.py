"""Classifies a result by its names and unit: time, instructions, memory or code size."""

import re
from functools import lru_cache

from triage.toolkit.reports.model import Result
from triage.toolkit.reports.units import is_size

_TIME_OR_RATE = re.compile(r"s(?:/.*)?|.*/ ?s(?:ec)?|%")
_INSTRUCTIONS = re.compile(r"\b(?:instr|instrs|instructions?|insns?|inst|icount|ir|branches)\b")
_MEMORY = re.compile(r"mem|rss|heap|alloc|resident|fault|leak|\b(?:b op|[pu]ss|ram)\b")
_ALLOCATIONS = re.compile(r"\b(?:m?allocs?|allocations?|allocated|b op|bytes op)\b")
_CODE_SIZE = re.compile(
    r"\b(?:sizes?|code|binary|text|bundle|artifact|wasm|file|gzip|gzipped|brotli|minified"
    r"|executable|installer|package|firmware|flash|rodata|bss)\b|(?:code|bin|file|bundle)size"
)
_FILE_NAME = re.compile(
    r"\.(?:[cm]?js|css|html|wasm|so|dll|dylib|exe|a|o|bin|elf|jar|apk|whl|zip|gz|br|xz|zst)\b"
)
# Words that make an otherwise steady count depend on timing, or make it a ratio.
_VARYING = re.compile(
    r"peak|\bmax|rss|resident|\b(?:used|live|in ?use|retained|leak\w*|working|stack|cache|queue"
    r"|miss\w*|stall\w*|cycles?|ipc|ratio|time|duration|latency|sec|second|throughput)\b"
)


def guide_for(result: Result) -> str:
    """Return the key of the guide for this kind of metric. The default is `time`."""
    if _TIME_OR_RATE.fullmatch(result.unit.lower()):
        return "time"
    metric = _words(f"{result.metric} {result.unit}")
    if _INSTRUCTIONS.search(metric):
        return "instructions"
    # Where a tool names no metric, the benchmark's name may tell what its bytes are.
    is_bytes = is_size(result.unit)
    for name in (metric, _words(result.benchmark)) if is_bytes else (metric,):
        if _MEMORY.search(name):
            return "memory"
        if _CODE_SIZE.search(name):
            return "code-size"
    if is_bytes:
        return "code-size" if _FILE_NAME.search(result.benchmark) else "memory"
    return "time"


def is_steady_count(result: Result) -> bool:
    """Return whether the metric hardly varies: instructions, allocations, or a file's size."""
    if _TIME_OR_RATE.fullmatch(result.unit.lower()):
        return False
    words = _words(f"{result.metric} {result.unit}")
    if result.metric == "value" and not result.unit:
        # The benchmark's name is all there is, and its last word says what was counted.
        words = _words(result.benchmark).rpartition(" ")[2]
    if _VARYING.search(words):
        return False
    if _INSTRUCTIONS.search(words) or _ALLOCATIONS.search(words):
        return True
    if guide_for(result) != "code-size":
        return False
    # "Size" alone may be that of a heap or a cache, which the benchmark's name would tell.
    name = _words(result.benchmark)
    is_about_memory = _MEMORY.search(name) or _VARYING.search(name)
    is_plainly_a_file = _FILE_NAME.search(result.benchmark) or _CODE_SIZE.search(
        words.replace("size", "")
    )
    return bool(is_plainly_a_file or not is_about_memory)


@lru_cache(maxsize=1024)
def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).lower().strip()
