"""The Status page, with its buttons to pause, resume and retry."""

from flask import Blueprint, flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_wtf import FlaskForm
from wtforms import StringField

from triage.core.outbox.pause import current_pause
from triage.core.web.access import restrict_to_role
from triage.core.web.edit_forms import transaction_if_unchanged
from triage.core.web.form_errors import flash_errors, validate
from triage.lib.text import pluralize
from triage.operations import pausing
from triage.operations.outbox_actions import retry_channel
from triage.operations.status import ALL_IS_WELL, current_status
from triage.people.accounts.access import current_member
from triage.people.accounts.models import Role

blueprint = Blueprint("status", __name__, url_prefix="/status")
restrict_to_role(blueprint, Role.ADMIN)


class PauseForm(FlaskForm):
    reason = StringField("Reason", description="Every member sees it, on every page.")


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _page(PauseForm())


@blueprint.post("/pause")
def pause() -> ResponseReturnValue:
    form = PauseForm()
    validate(form, lambda: _page(form))
    with transaction_if_unchanged("the pause switch", _pause_id):
        pausing.pause(current_member(), form.reason.data or "")
    return redirect(url_for(".index"))


@blueprint.post("/resume")
def resume() -> ResponseReturnValue:
    flash_errors(url_for(".index"))
    with transaction_if_unchanged("the pause switch", _pause_id):
        if pausing.resume(current_member()):
            flash("Resumed. Waiting messages are sent now.")
    return redirect(url_for(".index"))


@blueprint.post("/channels/<channel>/retry")
def retry(channel: str) -> ResponseReturnValue:
    flash_errors(url_for(".index"))
    flash(f"Retrying {pluralize(retry_channel(channel, current_member()), 'message')}.")
    return redirect(url_for(".index"))


def _pause_id() -> int | None:
    return current.id if (current := current_pause()) else None


def _page(form: PauseForm) -> str:
    status = current_status()
    is_well = status.verdict == ALL_IS_WELL
    return render_template("operations/status.html", status=status, is_well=is_well, form=form)
