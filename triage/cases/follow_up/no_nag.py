"""Detects `[no-nag]`, the whiteboard tag that turns off both our reminders and bugbot's."""

import re

_NO_NAG = re.compile(r"\[\s*no-nag\s*\]", re.IGNORECASE)


def has_no_nag_tag(whiteboard: str) -> bool:
    return bool(_NO_NAG.search(whiteboard))
