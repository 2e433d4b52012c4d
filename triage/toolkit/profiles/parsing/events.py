"""Chooses which event to count in a profile that measures several."""

from collections.abc import Sequence

from triage.lib.errors import InputError
from triage.lib.text import join_words, shorten

_MAX_LISTED = 12


def choose_event(events: Sequence[str], default: str, wanted: str) -> tuple[str, list[str]]:
    """Return the event, and a note that names the others. `wanted` is empty for the default."""
    if wanted and wanted not in events:
        raise InputError(f"The profile has no event {shorten(wanted, 40)}, but {_join(events)}.")
    event = wanted or default
    # pprof's count of samples is only another unit for the time.
    others = [each for each in events if each not in (event, "samples", "sample")]
    if not others:
        return event, []
    note = (
        f"The figures count {shorten(event, 40)}. The profile also has {_join(others)}, "
        "which `triage profile --event` shows."
    )
    return event, [note]


def _join(events: Sequence[str]) -> str:
    return join_words(shorten(event, 40) or "one without a name" for event in events[:_MAX_LISTED])
