"""The exception for a build that does not exist."""

from triage.lib.errors import WorkError


class MissingBuildError(WorkError):
    """The build does not exist, as opposed to a lookup that failed."""
