"""Loads and validates the profile files that an iteration attached."""

from collections.abc import Iterable
from pathlib import Path

from triage.lib.errors import InputError
from triage.record._lines import LogLine
from triage.toolkit.profiles import limits
from triage.toolkit.profiles.child_runner import summarise_in_child
from triage.toolkit.reports.limits import MAX_PROFILES
from triage.toolkit.reports.model import AttachedProfile
from triage.toolkit.reports.validation import check_count

# For all profiles together.
MAX_PROFILE_BYTES = 20_000_000


def load_attached_profiles(benchmark: str, lines: Iterable[LogLine]) -> list[AttachedProfile]:
    profiles: dict[str, AttachedProfile] = {}
    bytes_left = MAX_PROFILE_BYTES
    for line in (line for line in lines if line.kind == "profile"):
        if line.name in profiles:
            raise InputError(f"The profile {line.name!r} is given twice.")
        check_count(len(profiles) + 1, "profiles", MAX_PROFILES)
        path = Path(line.fields["path"])
        try:
            content = _read_profile(path, bytes_left)
        except (InputError, OSError) as error:
            cause = f"{error.strerror}." if isinstance(error, OSError) else error
            raise InputError(f"The profile {line.name!r}, at {path}: {cause}") from error
        bytes_left -= len(content)
        profiles[line.name] = AttachedProfile(benchmark, line.name, content)
    return list(profiles.values())


def _read_profile(path: Path, bytes_left: int) -> bytes:
    if not path.is_file():
        raise InputError("There is no such file when the run has ended.")
    with path.open("rb") as file:
        content = file.read(bytes_left + 1)
        if len(content) > bytes_left:
            megabytes = MAX_PROFILE_BYTES // 10**6
            raise InputError(f"With it, the profiles are larger than the limit of {megabytes} MB.")
    with path.open("rb") as file:
        summarise_in_child(file, seconds=limits.READ_SECONDS, megabytes=limits.READ_MEGABYTES)
    return content
