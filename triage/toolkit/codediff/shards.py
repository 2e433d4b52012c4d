"""Sharded runs. Their parts are merged only if all are present and from the same comparison."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from triage.lib.errors import InputError, WorkError
from triage.lib.git import resolve_commit
from triage.lib.text import join_words
from triage.toolkit.codediff.baseline import Baseline
from triage.toolkit.codediff.limits import MAX_EXAMPLES
from triage.toolkit.codediff.model import CodeDiff
from triage.toolkit.codediff.plan import fill_placeholders
from triage.toolkit.codediff.tasks import Setup, Side, Task

MAX_SHARDS = 256
MAX_PART_BYTES = 200_000_000
_Number = Annotated[int, Meta(ge=1, le=MAX_SHARDS)]


class Shard(Struct, frozen=True):
    number: _Number
    count: _Number

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"

    def share_of(self, tasks: Sequence[Task]) -> Sequence[Task]:
        return tasks[self.number - 1 :: self.count]


class RunFingerprint(Struct, frozen=True):
    """Hashes of what was compared. They omit paths, as shards may run on different machines."""

    plan: str
    baseline: str
    head: str


class ShardResult(Struct, frozen=True, kw_only=True):
    perf_triage_codediff_part: Literal[1]
    shard: Shard
    origin: RunFingerprint
    top: Annotated[int, Meta(ge=0, le=MAX_EXAMPLES)]
    diff: CodeDiff


def fingerprint_run(setup: Setup, tasks: Sequence[Task], baseline: Baseline) -> RunFingerprint:
    """Hash the plan and both sides. `tasks` must be those of all shards."""
    return RunFingerprint(
        plan=hashlib.sha256(setup.plan.model_dump_json().encode()).hexdigest(),
        baseline=_digest(setup, tasks, "base", baseline.commit),
        head=_digest(setup, tasks, "head", resolve_commit("HEAD", setup.repository)),
    )


def _digest(setup: Setup, tasks: Sequence[Task], side: Side, commit: str) -> str:
    """Hash the commit, the side's inputs, and the build's files that a command names.

    The whole build is not hashed, since it may be a checkout with logs and earlier results.
    """
    files: dict[Path, str] = {}
    for task in tasks:
        is_own = side == "head" or setup.plan.collections[task.collection].in_build
        if is_own and side in task.sides:
            files[setup.path_of(task, side)] = task.input
    files |= {setup.builds[side] / name: name for name in _named_in_build(setup)}
    digest = hashlib.sha256(commit.encode())
    for path, name in sorted(files.items(), key=lambda each: each[1]):
        if path.is_file():
            with suppress(OSError), path.open("rb") as file:  # It shows as a miss.
                digest.update(ascii(name).encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _named_in_build(setup: Setup) -> Iterator[str]:
    for key, configuration in setup.plan.configurations.items():
        values = {"configuration": key, "target": configuration.target}
        for collection in setup.plan.collections:
            for word in setup.plan.arguments_of(collection, key):
                if name := word.partition("{build}/")[2]:
                    yield fill_placeholders(name, values)


def write_part(part: ShardResult, folder: Path) -> Path:
    path = folder / f"part-{part.shard.number}-of-{part.shard.count}.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(msgspec.json.encode(part))
    except OSError as error:
        raise WorkError(f"{path} cannot be written: {error.strerror}.") from error
    return path


def read_parts(places: Sequence[Path]) -> list[ShardResult]:
    """Return all parts of one run in order. Folders are searched recursively."""
    paths: list[Path] = []
    for place in places:
        found = sorted(place.rglob("part-*-of-*.json")) if place.is_dir() else [place]
        if not found:
            raise InputError(f"{place} holds no part, such as part-1-of-4.json.")
        paths += found
    if len(paths) > MAX_SHARDS:
        raise InputError(f"There are more than {MAX_SHARDS} parts.")
    parts = [_read_part(path) for path in paths]
    for path, part in zip(paths, parts, strict=True):
        if difference := _difference(parts[0], part):
            raise InputError(f"{paths[0]} and {path} are of different {difference}.")
    _require_each_once([part.shard for part in parts])
    return sorted(parts, key=lambda part: part.shard.number)


def _read_part(path: Path) -> ShardResult:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_PART_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_PART_BYTES:
        raise InputError(f"{path} is larger than {MAX_PART_BYTES // 10**6} MB.")
    try:
        part = msgspec.json.decode(content, type=ShardResult)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise InputError(f"{path} is not a part from `triage codediff run --shard`.") from None
    if part.shard.number > part.shard.count:
        raise InputError(f"{path} has the invalid shard number {part.shard}.")
    return part


def _difference(one: ShardResult, other: ShardResult) -> str:
    pairs = {
        "numbers of shards": (one.shard.count, other.shard.count),
        "plans": (one.origin.plan, other.origin.plan),
        "baselines": (one.origin.baseline, other.origin.baseline),
        "heads: their commits, builds or inputs differ": (one.origin.head, other.origin.head),
        "values of --top": (one.top, other.top),
    }
    return next((name for name, (first, second) in pairs.items() if first != second), "")


def _require_each_once(shards: Sequence[Shard]) -> None:
    count, given = shards[0].count, Counter(shards)
    if doubled := [str(shard) for shard, times in given.items() if times > 1]:
        raise InputError(f"Given more than once: the part of shard {join_words(doubled)}.")
    expected = (Shard(number, count) for number in range(1, count + 1))
    if missing := [str(shard) for shard in expected if shard not in given]:
        raise InputError(f"Missing: the part of shard {join_words(missing)}.")
