"""An admin's page for each member: their conditions, their queue and their access."""

from flask import Blueprint, abort, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from triage.accounts.members import active_members, require_member
from triage.accounts.models import Member, Role
from triage.cases.handover import reassign_queue
from triage.cases.kinds import Source
from triage.cases.queries import queue_of
from triage.config import current_settings
from triage.db import db
from triage.errors import InputError
from triage.notify import invitations
from triage.pool import membership
from triage.pool.terms import profiler_terms
from triage.text import counted
from triage.tracker.values import MAX_ID
from triage.web.access import current_member, forbid_unless
from triage.web.forms import show_error
from triage.web.pool_forms import MemberForm, QueueForm, offer

blueprint = Blueprint("members", __name__, url_prefix="/members")

_MEMBER = "/<int:member_id>"


@blueprint.before_request
def admins_only() -> None:
    forbid_unless(Role.ADMIN)


@blueprint.get("/new")
def new() -> ResponseReturnValue:
    capacity = current_settings().pool.default_capacity
    return _new_page(MemberForm(roles=[Role.PROFILER], capacity=str(capacity)))


@blueprint.post("/new")
def add() -> ResponseReturnValue:
    form = MemberForm()
    try:
        member = membership.add_member(current_member(), form.details())
    except InputError as error:
        show_error(form, error)
        return _new_page(form), 422
    advice = "" if current_settings().oidc.is_on else " Send an invitation to let them in."
    flash(f"{member.name} is a member now.{advice}")
    return redirect(url_for(".detail", member_id=member.id))


@blueprint.get(_MEMBER)
def detail(member_id: int) -> ResponseReturnValue:
    return _page(member_or_404(member_id))


@blueprint.post(_MEMBER)
def change(member_id: int) -> ResponseReturnValue:
    member, form = member_or_404(member_id), MemberForm()
    try:
        membership.change_member(current_member(), form.details(member.email))
    except InputError as error:
        show_error(form, error)
        return _page(member, form=form), 422
    flash(f"Saved the changes to {member.name}.")
    return redirect(url_for("pool.index"))


@blueprint.post(f"{_MEMBER}/queue")
def reassign(member_id: int) -> ResponseReturnValue:
    member, form = member_or_404(member_id), QueueForm()
    try:
        to = require_member(form.to.data, field="to") if form.to.data else None
        reason = form.reason.data or ""
        count = reassign_queue(member, current_member(), Source.WEB, to=to, reason=reason)
    except InputError as error:
        show_error(form, error)
        return _page(member, queue_form=form), 422
    flash(f"{counted(count, 'bug')} went {f'to {to.name}' if to else 'back to the rotation'}.")
    return redirect(url_for(".detail", member_id=member_id))


@blueprint.post(f"{_MEMBER}/invitation")
def invite(member_id: int) -> ResponseReturnValue:
    member = member_or_404(member_id)
    try:
        invitations.invite(member)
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
    return render_template("pool/new_member.html", form=form)


def _page(
    member: Member, *, form: MemberForm | None = None, queue_form: QueueForm | None = None
) -> str:
    form = form or MemberForm(formdata=None, obj=membership.details_of(member))
    queue_form = queue_form or QueueForm(formdata=None)
    offer(form.mentor, (other for other in active_members() if other != member), blank="Nobody")
    profilers = [term.member for term in profiler_terms() if term.member != member]
    offer(queue_form.to, profilers, blank="The rotation")
    return render_template(
        "pool/member.html", member=member, form=form, queue=queue_of(member), queue_form=queue_form
    )
