"""`UnknownFormatError`, kept apart so that importing it does not load NumPy."""

from triage.lib.errors import InputError


class UnknownFormatError(InputError):
    """The file is not a profile at all, as opposed to a damaged profile."""
