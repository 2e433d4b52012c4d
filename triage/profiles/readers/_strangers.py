"""Says what a file is when no reader knows it, so that people can ask for the right one."""

import re

from triage.profiles.readers.source import Source

_REPACK = "The file is packed with {}; attach the profile as it is, gzipped or zipped."
_SIGNS = [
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
_WORD_OF_A_PROFILE = re.compile(
    rb'(?i)"(?:\w*profil\w*|threads|libs|samples|frames|callFrame|functionName|traceEvents|ph)"'
    rb'|\A\s*\{\s*"meta"'
)


def is_other_json(source: Source) -> bool:
    """JSON that cannot be decoded may be a damaged profile, or just a log with an object a line."""
    return source.is_json and not _WORD_OF_A_PROFILE.search(source.head)


def what_it_is(source: Source) -> str | None:
    """A sentence, if the file is of a kind that people attach instead of a profile."""
    return next((text for sign, text in _SIGNS if re.match(sign, source.head, re.DOTALL)), None)
