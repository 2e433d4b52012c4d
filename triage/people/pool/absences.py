"""Adds, changes and lists members' absences. An absence ends by itself after its last day."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

import sqlalchemy as sa

from triage.core import clock
from triage.core.db import db, transaction
from triage.lib.errors import InputError, collect_errors
from triage.lib.ids import MAX_ID
from triage.people.accounts.members import require_role
from triage.people.accounts.models import Member, Role
from triage.people.pool.models import Absence
from triage.people.pool.terms import is_in_pool

MAX_DAYS_AHEAD = 730

_UPCOMING = (
    sa.select(Absence)
    .where(Absence.last_day >= sa.bindparam("today"), Absence.member.has(Member.active))
    .order_by(Absence.first_day, Absence.id)
)


def upcoming_absences() -> list[Absence]:
    """Return active members' current and future absences, earliest first."""
    return list(db.session.scalars(_UPCOMING, {"today": clock.today()}))


def away_today() -> dict[int, Absence]:
    """Return today's absences by member id."""
    today = clock.today()
    return {each.member_id: each for each in upcoming_absences() if each.first_day <= today}


def add_absence(
    by: Member, member: Member, first_day: date, last_day: date, stand_in: Member | None = None
) -> Absence:
    with transaction():
        _require_self_or_admin(by, member)
        _validate(member, first_day, last_day, stand_in)
        absence = Absence(member=member, first_day=first_day, last_day=last_day, stand_in=stand_in)
        db.session.add(absence)
    return absence


def change_absence(
    by: Member, absence_id: int, first_day: date, last_day: date, stand_in: Member | None
) -> None:
    with transaction():
        absence = require_editable_absence(by, absence_id)
        _validate(absence.member, first_day, last_day, stand_in, replacing=absence)
        absence.first_day, absence.last_day, absence.stand_in = first_day, last_day, stand_in


def require_editable_absence(by: Member, absence_id: int) -> Absence:
    absence = db.session.get(Absence, absence_id) if absence_id <= MAX_ID else None
    if absence is None or absence.last_day < clock.today():
        raise InputError("That absence is over already.")
    _require_self_or_admin(by, absence.member)
    return absence


def stand_in_gaps(absences: list[Absence]) -> dict[int, Absence]:
    """Map an absence's id to its stand-in's first overlapping absence, if there is one."""
    by_member = defaultdict(list)
    for each in absences:
        by_member[each.member_id].append(each)
    return {
        each.id: gap
        for each in absences
        if each.stand_in_id
        and (gap := _overlapping(by_member[each.stand_in_id], each.first_day, each.last_day))
    }


def end_absence(by: Member, absence_id: int) -> Member:
    """Cancel the rest of the absence and return its member. Past days stay on record."""
    with transaction():
        absence, today = require_editable_absence(by, absence_id), clock.today()
        member = absence.member
        if absence.first_day < today:
            absence.last_day = today - timedelta(days=1)
        else:
            db.session.delete(absence)
    return member


def _require_self_or_admin(by: Member, member: Member) -> None:
    if by != member:
        require_role(by, Role.ADMIN, "change someone else's absences")


def _validate(
    member: Member,
    first: date,
    last: date,
    stand_in: Member | None,
    *,
    replacing: Absence | None = None,
) -> None:
    with collect_errors() as checking:
        with checking():
            _check_days(first, last)
            _require_present(member, first, last, field="first_day", ignoring=replacing)
        with checking():
            _check_stand_in(member, stand_in)
    if stand_in:
        _require_present(stand_in, first, last, field="stand_in")


def _check_days(first: date, last: date) -> None:
    if last < first:
        raise InputError("The last day cannot be before the first.", field="last_day")
    if not 0 <= (last - clock.today()).days <= MAX_DAYS_AHEAD:
        raise InputError("Choose a last day from today to two years ahead.", field="last_day")


def _require_present(
    member: Member, first: date, last: date, *, field: str, ignoring: Absence | None = None
) -> None:
    others = (
        each for each in upcoming_absences() if each.member == member and each is not ignoring
    )
    if other := _overlapping(others, first, last):
        ending = "; choose another stand-in" if field == "stand_in" else " already"
        problem = f"{member.name} is away from {other.first_day} to {other.last_day}{ending}."
        raise InputError(problem, field=field)


def _overlapping(absences: Iterable[Absence], first: date, last: date) -> Absence | None:
    return next((a for a in absences if a.first_day <= last and first <= a.last_day), None)


def _check_stand_in(member: Member, stand_in: Member | None) -> None:
    if stand_in == member:
        raise InputError("Nobody can stand in for themself.", field="stand_in")
    if stand_in and not is_in_pool(stand_in):
        raise InputError(f"{stand_in.name} is not a profiler in this iteration.", field="stand_in")
