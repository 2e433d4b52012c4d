"""Recognizes profiles and memory reports in a bug's comments and attachments."""

import re

_PROFILE_LINK = re.compile(
    r"""https?://(?:
        (?:share\.firefox\.dev|perfht\.ml)/[\w-]+
      | (?:profiler\.firefox\.com|perf-html\.io)/(?:public|from-url)/[^\s<>"\]]+
      | cleopatra\.io/\#report=[^\s<>"\]]+
    )""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
PROFILE = "Profile"
_KINDS = (
    ("Memory report", re.compile(r"memory.?report|about:memory")),
    (
        PROFILE,
        re.compile(
            r"profile|\btrace\b|\.(?:jslb|pprof|folded)\b|c(?:all|ache)grind|speedscope|perf\.data"
        ),
    ),
)
_NOT_A_PROFILE = ("image/", "video/")


def profile_links(text: str) -> list[str]:
    """Return the URLs of shared profiles in `text`, without trailing punctuation."""
    if "://" not in text:  # Far quicker than the pattern, and most comments have no link.
        return []
    return list(dict.fromkeys(link.rstrip(".,;:!?)'") for link in _PROFILE_LINK.findall(text)))


def attachment_kind(file_name: str, description: str, content_type: str) -> str:
    """Guess "Profile" or "Memory report" from the name and description; else return ""."""
    if content_type.startswith(_NOT_A_PROFILE):
        return ""
    names = file_name.lower(), description.lower()
    return next((kind for name in names for kind, pattern in _KINDS if pattern.search(name)), "")
