"""Parses and validates the location of a build: a URL, or a local folder or file."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from triage.lib.errors import InputError, WorkError
from triage.lib.text import shorten

PLACEHOLDER = "{commit}"
TOKEN_VARIABLE = "TRIAGE_BUILD_TOKEN"  # noqa: S105

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]+)://", re.IGNORECASE)
_REVISION = re.compile(r"\w[\w.+-]{0,99}", re.ASCII)
_HASH = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)


@dataclass(frozen=True)
class BuildSource:
    # An http(s) URL, or an absolute path.
    place: str
    # Whether the content never changes, so that one download is enough.
    is_fixed: bool = False

    @property
    def is_remote(self) -> bool:
        return bool(_SCHEME.match(self.place))

    @property
    def file_name(self) -> str:
        path = unquote(urlsplit(self.place).path) if self.is_remote else self.place
        name = path.rpartition("/")[2]
        return name if re.fullmatch(r"\w[\w .+-]{0,99}", name, re.ASCII) else "program"

    def __str__(self) -> str:
        """Return the location without its query string, which may hold a signature."""
        return re.sub(r"\?.*", "?…", self.place) if self.is_remote else self.place


def source_at(place: str, folder: Path = Path()) -> BuildSource:
    """Parse a URL or a path. A relative path is resolved against `folder`."""
    if not place or not place.isprintable():
        raise InputError("A build's location must be a URL or a path, on one line.")
    if scheme := _SCHEME.match(place):
        _validate_url(place, scheme[1].lower())
        return BuildSource(place)
    try:
        return BuildSource(str((folder / Path(place).expanduser()).absolute()))
    except RuntimeError:
        raise InputError(f"{shorten(place)} names a home folder that does not exist.") from None


def source_of_commit(template: str, commit: str) -> BuildSource:
    """Fill in the template. Branches and tags can move, so they are downloaded each time."""
    if PLACEHOLDER not in template:
        raise InputError(f"The template of the builds must hold {PLACEHOLDER}.")
    if not _REVISION.fullmatch(commit):
        raise InputError(f"{shorten(commit)!r} is not the name of a commit.")
    source = source_at(template.replace(PLACEHOLDER, commit))
    return BuildSource(source.place, source.is_remote and bool(_HASH.fullmatch(commit)))


def _validate_url(url: str, scheme: str) -> None:
    if scheme not in ("http", "https"):
        raise InputError(f"A build's URL must be http or https, not {shorten(scheme)}.")
    try:
        parts = urlsplit(url)
        is_valid = bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("A build's URL needs a valid host and port.")
    if "@" in parts.netloc:
        raise InputError(f"A build's URL cannot hold a password; set {TOKEN_VARIABLE} instead.")


class MissingBuildError(WorkError):
    """The build does not exist, as opposed to a lookup that failed."""
