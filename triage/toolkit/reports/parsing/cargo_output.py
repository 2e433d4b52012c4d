"""Parses what cargo and libtest print around the results of any Rust harness."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from triage.lib.errors import InputError
from triage.toolkit.reports.model import Failure
from triage.toolkit.reports.parsing.builders import Item, labels_of
from triage.toolkit.reports.parsing.duplicate_names import label_by_order, number_duplicates
from triage.toolkit.reports.parsing.source import ReportSource

FAILED_RUN = re.compile(
    r"^[ \t]*+error: (?:bench failed|could not compile|failed to run custom build command)",
    re.MULTILINE,
)

_RUNNING = re.compile(
    r"Running (?P<unittests>unittests )?(?:(?P<source>\S++) (?=\())?"
    r".*?[/\\](?P<binary>(?P<target>\w++)-(?:[0-9a-f]{16}|\w++(?=(?:\.exe)?\)$)))"
)
_BEGINNING = re.compile(r"running \d+ tests?")
_PANIC = re.compile(r"thread '([^']{0,500})'(?: \(\d+\))? (?:panicked at|has overflowed its stack)")
_ENDING = re.compile(
    r"process didn't exit successfully: .*\((?:signal: \d+, (\w+)|exit \w+: (\w+))"
)
_NO_CAUSE = "it failed"
_NO_FAIL_FAST = re.compile(r"error: \d+ targets? failed")


@dataclass
class Block:
    """The output of one run of a target, as far as the file shows where that begins and ends."""

    # Empty without cargo's standard error.
    labels: dict[str, str] = field(default_factory=dict)
    # The binary, and the number of libtest's blocks since cargo named it.
    origin: tuple[str, int] = ("", 0)
    lines: list[str] = field(default_factory=list)
    is_libtest: bool = False
    # Whether libtest has begun, and has not yet printed "test result".
    is_open: bool = False
    # Why it stopped early, if it did.
    crash: str = ""


def items_of(source: ReportSource, read_block: Callable[[Block], Iterator[Item]]) -> Iterator[Item]:
    """Yield what `read_block` finds in each block, with unique names, then the run's failures."""
    blocks = _blocks(source)
    for block in blocks:
        block.crash = _crash(block, is_last=block is blocks[-1])
    if blocks[-1].is_open and not blocks[-1].crash:
        raise InputError('The file is cut short: its last tests have no "test result" line.')
    unnamed: list[list[Item]] = []
    for block in (block for block in blocks if not block.labels):
        items = list(read_block(block))
        unnamed += [items] if block.is_libtest else _by_benchmark(items)
    yield from label_by_order(unnamed, "target")
    yield from number_duplicates(
        (block.origin, read_block(block)) for block in blocks if block.labels
    )
    for block in blocks:
        # Without a target or a cause, it would say no more than the failure of the whole run.
        if block.crash and (block.labels or block.crash != _NO_CAUSE):
            yield Failure("", block.crash, block.labels)
    yield from _failures_of_cargo(blocks)


def _blocks(source: ReportSource) -> list[Block]:
    blocks, crate = [Block()], None
    for line in filter(None, source.lines()):
        block = blocks[-1]
        if running := _RUNNING.match(line):
            # Cargo runs a crate's library before its benches, and names the crate nowhere else.
            crate = running["target"] if running["unittests"] else crate
            path = running["source"] and running["source"].replace("\\", "/")
            labels = labels_of({"target": running["target"], "source": path, "crate": crate})
            blocks.append(Block(labels, (running["binary"], 0)))
        elif _BEGINNING.fullmatch(line):
            binary, count = block.origin
            origin = (binary, count + block.is_libtest)
            blocks.append(Block(block.labels, origin, is_libtest=True, is_open=True))
        elif line.startswith("test result:"):
            # A log may have the next "Running" line, which is of standard error, before this one.
            for each in [block] if block.is_libtest else blocks[-2:]:
                each.is_open = False
        elif block.is_libtest and not block.is_open and not block.labels:
            blocks.append(Block())
        blocks[-1].lines.append(line)
    return blocks


def _by_benchmark(items: list[Item]) -> list[list[Item]]:
    """Group items by benchmark. Criterion marks no targets, so each may be in a different one."""
    groups: list[list[Item]] = []
    for item in items:
        if groups and getattr(item, "metric", "") == "throughput":
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


def _crash(block: Block, *, is_last: bool) -> str:
    if any(line.startswith("test result:") for line in block.lines):
        return ""
    panic = ending = ""
    for line in block.lines:
        if found := _PANIC.search(line):
            panic = "it panicked" if found[1] == "main" else panic
        elif found := _ENDING.match(line):
            signal, status = found.groups()
            ending = f"it was ended by {signal}" if signal else f"it exited with status {status}"
        elif line.startswith("error: bench failed"):
            ending = ending or _NO_CAUSE
        elif "time:   [" in line or "bench: " in line:
            panic = ""  # It was caught.
    return panic or ending or ("it ended early" if block.is_open and not is_last else "")


def _failures_of_cargo(blocks: list[Block]) -> Iterator[Failure]:
    """Yield cargo's own failures. They stop other targets too, so they have no labels."""
    lines = [line for block in blocks for line in block.lines]
    errors = [line for line in lines if FAILED_RUN.match(line)]
    if any("bench failed" not in line for line in errors):
        yield Failure("", "its build failed")
    elif errors and not any(map(_NO_FAIL_FAST.match, lines)):
        yield Failure("", "cargo stopped at a target that failed")
