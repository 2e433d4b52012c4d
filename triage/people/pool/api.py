"""The API for absences. Members manage their own, and admins anyone's."""

from datetime import date
from typing import Annotated

from flask import abort
from pydantic import BaseModel, Field

from triage.core.api.blueprints import Body, Day, api_blueprint
from triage.core.db import transaction
from triage.core.paging import Page, Paging
from triage.lib.ids import MAX_ID
from triage.people.accounts.access import current_member
from triage.people.accounts.members import require_member
from triage.people.pool import absences
from triage.people.pool.models import Absence
from triage.people.pool.roster.cells import MAX_CELL_LENGTH

blueprint = api_blueprint("absences", __name__)

MemberEmail = Annotated[str, Field(max_length=MAX_CELL_LENGTH, description="A member's email.")]


class NewAbsence(Body):
    member: MemberEmail | None = Field(
        None, description="By default you. Only admins may name others."
    )
    first_day: Day
    last_day: Day = Field(description="From today to two years ahead.")
    stand_in: MemberEmail | None = None


class AbsenceChange(Body):
    """Omitted fields keep their values."""

    first_day: Day | None = None
    last_day: Day | None = None
    stand_in: MemberEmail | None = Field(None, description="Null means nobody.")


class AbsenceRecord(BaseModel):
    id: int
    member: str
    first_day: date
    last_day: date
    stand_in: str | None


@blueprint.operation("GET", "/absences")
def list_absences(query: Paging) -> Page[AbsenceRecord]:
    """List current and future absences, earliest first."""
    return query.page_of(absences.upcoming_absences(), _absence_record)


@blueprint.operation("POST", "/absences", status=201)
def add_absence(body: NewAbsence) -> AbsenceRecord:
    """Add an absence. The rotation skips the member on these days."""
    by = current_member()
    member = by if body.member is None else require_member(body.member, field="member")
    stand_in = None if body.stand_in is None else require_member(body.stand_in, field="stand_in")
    absence = absences.add_absence(by, member, body.first_day, body.last_day, stand_in)
    return _absence_record(absence)


@blueprint.operation("PATCH", "/absences/<int:absence_id>")
def change_absence(absence_id: int, body: AbsenceChange) -> AbsenceRecord:
    """Change the days or the stand-in of an absence that is not over."""
    with transaction():
        absence = absences.require_editable_absence(current_member(), absence_id)
        stand_in = absence.stand_in
        if "stand_in" in body.model_fields_set:
            stand_in = require_member(body.stand_in, field="stand_in") if body.stand_in else None
        days = body.first_day or absence.first_day, body.last_day or absence.last_day
        absences.change_absence(current_member(), absence_id, *days, stand_in)
    return _absence_record(absence)


@blueprint.operation("POST", "/absences/<int:absence_id>/end")
def end_absence(absence_id: int) -> None:
    """Cancel the rest of an absence. Past days stay on record."""
    if absence_id > MAX_ID:
        abort(404, "There is no such absence.")
    absences.end_absence(current_member(), absence_id)


def _absence_record(absence: Absence) -> AbsenceRecord:
    return AbsenceRecord(
        id=absence.id,
        member=absence.member.email,
        first_day=absence.first_day,
        last_day=absence.last_day,
        stand_in=absence.stand_in.email if absence.stand_in else None,
    )
