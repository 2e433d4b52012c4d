"""Identifies files that are not profiles, so that the error can say what to attach instead."""

import re

from triage.toolkit.profiles.parsing.source import ProfileSource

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
    return next(
        (text for signature, text in _SIGNATURES if re.match(signature, source.head, re.DOTALL)),
        None,
    )
