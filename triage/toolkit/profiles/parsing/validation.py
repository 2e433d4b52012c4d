"""Identifies files that are not profiles, and validates the threads that a reader returns."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from triage.lib.errors import InputError
from triage.toolkit.profiles.model import NO_STACK, Indexes, Stacks, Thread
from triage.toolkit.profiles.parsing.source import ProfileSource

# Far above any count, and low enough that no sum of them overflows.
_HUGE = 1e30

_REPACK = "The file is packed with {}; attach the profile as it is, gzipped or zipped."
_SIGNATURES = [
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", "The file is an image, not a profile."),
    (rb"....ftyp|\x1a\x45\xdf\xa3", "The file is a video, not a profile."),
    (rb"%PDF-", "The file is a PDF document, not a profile."),
    (
        rb"\s*(<\?xml[^>]*>\s*)?<(!DOCTYPE )?svg",
        "The file is a drawing; for a flame graph, attach the stacks that it was drawn from.",
    ),
    (rb"(?i)\s*<(!doctype html|html|head|body|!--)", "The file is a web page, not a profile."),
    (rb"PERFILE2|2ELIFREP", "The file is perf's raw data; attach what `perf script` prints of it."),
    (
        rb"heap profile: |--- (?:contention|heapz|threadz|mutex)|\0{8}\x03\0{15}|\0{4}\x03\0{7}",
        "The file is in one of pprof's old formats; attach what `pprof -proto` makes of it.",
    ),
    (rb"BZh[1-9]", _REPACK.format("bzip2")),
    (rb"\xfd7zXZ", _REPACK.format("xz")),
    (rb"\x28\xb5\x2f\xfd", _REPACK.format("Zstandard")),
    (rb"7z\xbc\xaf", _REPACK.format("7-Zip")),
    (rb"Rar!", _REPACK.format("RAR")),
    (rb".{257}ustar", _REPACK.format("tar")),
    (rb"\s*\Z", "The file is empty."),
]
_PROFILE_KEY = re.compile(
    rb'(?i)"(?:\w*profil\w*|threads|libs|samples|frames|callFrame|functionName|traceEvents|ph)"'
    rb'|\A\s*\{\s*"meta"'
)


def is_other_json(source: ProfileSource) -> bool:
    """Return whether the file is JSON without any key of a profile, such as a JSON Lines log."""
    return source.is_json and not _PROFILE_KEY.search(source.head)


def describe_non_profile(source: ProfileSource) -> str | None:
    """Return an error message if the file is of a type often attached instead of a profile."""
    found = (text for signature, text in _SIGNATURES if re.match(signature, source.head, re.DOTALL))
    return next(found, None)


def validate_threads(threads: Iterable[Thread]) -> Iterator[Thread]:
    """Yield each thread once it is validated, so that later steps never meet a bad index."""
    checked_tree = None
    for thread in threads:
        if thread.stacks is not checked_tree:
            _check_tree(thread.stacks)
            checked_tree = thread.stacks
        _check_samples(thread)
        yield thread
        # Free it before the next thread is parsed.
        del thread


def _check_tree(stacks: Stacks) -> None:
    _require(len(stacks.frame) == len(stacks.parent), "its columns differ in length")
    _require(_within(stacks.frame, 0, len(stacks.frames)), "a stack names a missing frame")
    own = np.arange(len(stacks.parent), dtype=np.int32)
    is_tree = _within(stacks.parent, NO_STACK, len(own)) and bool((stacks.parent < own).all())
    _require(is_tree, "its stacks form no tree")


def _check_samples(thread: Thread) -> None:
    known = _within(thread.samples, NO_STACK, len(thread.stacks.frame))
    _require(known, "a sample names a missing stack")
    for column in (thread.weights, thread.times, thread.asleep, thread.counts):
        fits = column is None or len(column) == len(thread.samples)
        _require(fits, "its columns differ in length")
    for name, values in (("weight", thread.weights), ("time", thread.times)):
        if values is not None and len(values):
            finite = values.min() > -_HUGE and values.max() < _HUGE
            _require(finite, f"a sample has an impossible {name}")


def _within(indexes: Indexes, first: int, end: int) -> bool:
    return not len(indexes) or bool(first <= indexes.min() and indexes.max() < end)


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise InputError(f"The profile is damaged: {problem}.")
