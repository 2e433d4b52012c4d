"""Locates a commit's build, then downloads and unpacks it into a local folder."""

from triage.toolkit.builds.cache import default_cache, fetch_build
from triage.toolkit.builds.sources import (
    BuildSource,
    MissingBuildError,
    source_at,
    source_of_commit,
)
from triage.toolkit.builds.unpacking import unpack

__all__ = [
    "BuildSource",
    "MissingBuildError",
    "default_cache",
    "fetch_build",
    "source_at",
    "source_of_commit",
    "unpack",
]
