"""The email that tells a member that an edit in Bugzilla superseded their actions."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from flask import render_template

from triage.cases.sync.lost_writes import lost_writes_of
from triage.cases.sync.models import LostWrite
from triage.core.db import db, transaction
from triage.core.mail.emails import EmailContent
from triage.core.settings import current_settings
from triage.people.accounts.emails import queue_mail
from triage.people.accounts.models import Member
from triage.trackers.bugzilla.settings import BugzillaSettings


def queue_lost_write_emails() -> None:
    unmailed = sa.select(LostWrite).where(~LostWrite.is_mailed)
    if db.session.scalar(unmailed.limit(1)) is None:
        return
    with transaction():
        by_member = defaultdict(list)
        for lost in db.session.scalars(unmailed).all():
            lost.is_mailed = True
            by_member[lost.member].append(lost.message_id)
        for member, ids in by_member.items():
            queue_mail("lost_write", member, event_ids=ids)


def render_lost_write_email(member: Member, message_ids: Sequence[int]) -> EmailContent | None:
    """Render the email, or return None if all were dismissed on a page or writes are off."""
    lost = [each for each in lost_writes_of(member, limit=None) if each.message_id in message_ids]
    if not (lost and current_settings(BugzillaSettings).may_write):
        return None
    what = f"step on bug {lost[0].bug_id}" if len(lost) == 1 else f"steps on {len(lost):,} bugs"
    body = render_template("notifications/lost_write.txt", member=member, lost=lost)
    return EmailContent(f"Perf Triage: your {what} did not take effect", body)
