"""An admin's page for each member: their conditions, their queue and their access."""

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from triage.cases.enums import Source
from triage.cases.queries import queue_of
from triage.cases.workload.handover import reassign_queue
from triage.core.db import db
from triage.core.settings import current_settings
from triage.core.web.access import forbid_unless
from triage.core.web.edit_forms import unchanged
from triage.core.web.forms import show_error, status_of
from triage.lib.errors import InputError
from triage.lib.text import MAX_ID, pluralize
from triage.people.accounts import sign_in_emails
from triage.people.accounts.access import current_member
from triage.people.accounts.members import active_members, require_member
from triage.people.accounts.models import Member, Role
from triage.people.accounts.settings import OidcSettings
from triage.people.pool import membership
from triage.people.pool.forms import MemberForm, QueueForm, offer
from triage.people.pool.settings import PoolSettings
from triage.people.pool.terms import profiler_terms

blueprint = Blueprint("members", __name__, url_prefix="/members")

_MEMBER = "/<int:member_id>"


@blueprint.before_request
def admins_only() -> None:
    forbid_unless(Role.ADMIN)


@blueprint.get("/new")
def new() -> ResponseReturnValue:
    capacity = current_settings(PoolSettings).default_capacity
    return _new_page(MemberForm(roles=[Role.PROFILER], capacity=str(capacity)))


@blueprint.post("/new")
def add() -> ResponseReturnValue:
    form = MemberForm()
    try:
        member = membership.add_member(current_member(), form.details())
    except InputError as error:
        show_error(form, error)
        return _new_page(form), 422
    advice = "" if current_settings(OidcSettings).is_on else " Send an invitation to let them in."
    flash(f"{member.name} is a member now.{advice}")
    return redirect(url_for(".detail", member_id=member.id))


@blueprint.get(_MEMBER)
def detail(member_id: int) -> ResponseReturnValue:
    return _page(member_or_404(member_id))


@blueprint.post(_MEMBER)
def change(member_id: int) -> ResponseReturnValue:
    member, form = member_or_404(member_id), MemberForm()
    try:
        with form.editing(lambda: _stored_form(member)):
            membership.change_member(current_member(), form.details(member.email))
    except InputError as error:
        show_error(form, error)
        return _page(member, form=form), status_of(error)
    flash(f"Saved the changes to {member.name}.")
    return redirect(url_for("pool.index"))


@blueprint.post(f"{_MEMBER}/queue")
def reassign(member_id: int) -> ResponseReturnValue:
    member, form = member_or_404(member_id), QueueForm()
    try:
        to = require_member(form.to.data, field="to") if form.to.data else None
        reason = form.reason.data or ""
        with unchanged("the queue", lambda: sorted(case.bug_id for case in queue_of(member))):
            count = reassign_queue(member, current_member(), Source.WEB, to=to, reason=reason)
    except InputError as error:
        show_error(form, error)
        return _page(member, queue_form=form), status_of(error)
    flash(f"{pluralize(count, 'bug')} went {f'to {to.name}' if to else 'back to the rotation'}.")
    return redirect(url_for(".detail", member_id=member_id))


@blueprint.post(f"{_MEMBER}/invitation")
def invite(member_id: int) -> ResponseReturnValue:
    member = member_or_404(member_id)
    try:
        sign_in_emails.invite(member)
    except InputError as error:
        flash(str(error), "error")
    else:
        flash(f"A sign-in link is on its way to {member.email}.")
    return redirect(url_for(".detail", member_id=member_id))


@blueprint.post(f"{_MEMBER}/deactivate")
def deactivate(member_id: int) -> ResponseReturnValue:
    member = member_or_404(member_id)
    try:
        membership.deactivate_member(current_member(), member)
    except InputError as error:
        flash(str(error), "error")
    else:
        flash(f"{member.name} has left the pool.")
    return redirect(url_for(".detail", member_id=member_id))


@blueprint.post(f"{_MEMBER}/reactivate")
def reactivate(member_id: int) -> ResponseReturnValue:
    member = member_or_404(member_id)
    try:
        membership.reactivate_member(current_member(), member)
    except InputError as error:
        flash(str(error), "error")
    else:
        flash(f"{member.name} is back in the pool.")
    return redirect(url_for(".detail", member_id=member_id))


def member_or_404(member_id: int) -> Member:
    member = db.session.get(Member, member_id) if member_id <= MAX_ID else None
    return member or abort(404, "There is no such member.")


def _new_page(form: MemberForm) -> str:
    offer(form.mentor, active_members(), blank="Nobody")
    return render_template("cases/workload/pool/new_member.html", form=form)


def _stored_form(member: Member) -> MemberForm:
    return MemberForm(formdata=None, obj=membership.details_of(member))


def _page(
    member: Member, *, form: MemberForm | None = None, queue_form: QueueForm | None = None
) -> str:
    form = form or _stored_form(member)
    queue_form = queue_form or QueueForm(formdata=None)
    offer(form.mentor, (other for other in active_members() if other != member), blank="Nobody")
    profilers = [term.member for term in profiler_terms() if term.member != member]
    offer(queue_form.to, profilers, blank="The rotation")
    return render_template(
        "cases/workload/pool/member.html",
        member=member,
        form=form,
        queue=queue_of(member),
        queue_form=queue_form,
    )
