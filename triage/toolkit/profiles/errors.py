"""An error that the parent process shares with the readers, without loading NumPy as they do."""

from triage.lib.errors import InputError


class UnknownFormatError(InputError):
    """The file is not a profile at all, as opposed to a damaged profile."""
