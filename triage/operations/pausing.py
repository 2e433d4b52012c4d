"""Pauses and resumes the service. Both are idempotent, so a script need not check first."""

import logging

from triage.core import clock
from triage.core.db import db, transaction
from triage.core.outbox.models import Pause
from triage.core.outbox.pause import current_pause
from triage.lib.text import one_line, validate_text
from triage.people.accounts.members import require_role
from triage.people.accounts.models import Member, Role

log = logging.getLogger(__name__)

MAX_PAUSE_REASON = 500

# An admin, or the name of a shell user, who can read the settings and so needs no role.
Operator = Member | str


def pause(operator: Operator, reason: str = "") -> Pause:
    """Pause the service and return the pause, which is the existing one if already paused."""
    with transaction():
        name = _authorize(operator, "pause the service")
        reason = validate_text(
            one_line(reason), field="reason", label="reason", limit=MAX_PAUSE_REASON, required=False
        )
        if existing := current_pause():
            return existing
        db.session.add(created := Pause(paused_at=clock.now(), paused_by=name, reason=reason))
    log.info("Paused by %s.", name)
    return created


def resume(operator: Operator) -> bool:
    """Resume the service, and return whether it was paused."""
    with transaction():
        name = _authorize(operator, "resume the service")
        if not (existing := current_pause()):
            return False
        existing.resumed_at, existing.resumed_by = clock.now(), name
    log.info("Resumed by %s.", name)
    return True


def _authorize(operator: Operator, action: str) -> str:
    if isinstance(operator, str):
        return operator
    require_role(operator, Role.ADMIN, action)
    return operator.name
