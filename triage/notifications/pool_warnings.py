"""The email that warns of an ending iteration, or of a key component losing its coverage."""

from collections.abc import Sequence

import sqlalchemy as sa
from flask import render_template

from triage.core.db import db
from triage.core.mail.emails import EmailContent
from triage.notifications.models import PoolWarning
from triage.notifications.risks import Risk, upcoming_risks
from triage.people.accounts.models import Member, Role

RISKS_PER_NOTICE = 25


def warnings_are_current() -> bool:
    warned = set(db.session.scalars(sa.select(PoolWarning.risk_key)))
    return {risk.key for risk in upcoming_risks()} == warned


def renew_warnings() -> list[int]:
    """Delete past risks' warnings, and return the ids of new ones. Call it in a transaction."""
    passed = {each.risk_key: each for each in db.session.scalars(sa.select(PoolWarning))}
    new = [
        PoolWarning(risk_key=risk.key)
        for risk in upcoming_risks()
        if not passed.pop(risk.key, None)
    ]
    for warning in passed.values():
        db.session.delete(warning)
    db.session.add_all(new)
    db.session.flush()
    return [warning.id for warning in new]


def current_risks(warning_ids: Sequence[int]) -> list[Risk]:
    query = sa.select(PoolWarning.risk_key).where(PoolWarning.id.in_(warning_ids))
    keys = set(db.session.scalars(query))
    return [risk for risk in upcoming_risks() if risk.key in keys]


def render_pool_warning_email(member: Member, warning_ids: Sequence[int]) -> EmailContent | None:
    """Render the email, or return None if all the risks have passed."""
    current = current_risks(warning_ids)
    if not (current and member.has_role(Role.ADMIN)):
        return None
    body = render_template(
        "notifications/warning.txt", member=member, risks=current, limit=RISKS_PER_NOTICE
    )
    if len(current) > 1:
        return EmailContent(f"Perf Triage: {len(current):,} warnings about the pool", body)
    return EmailContent(f"Perf Triage: {current[0].words().removesuffix('.')}", body)
