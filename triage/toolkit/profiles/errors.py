"""The error for files that are not profiles."""

from triage.lib.errors import InputError


class UnknownFormatError(InputError):
    """The file is not a profile at all, as opposed to a damaged profile."""
