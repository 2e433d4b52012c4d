"""What component hints are made from: the team's table, and the text model."""

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from triage.accounts.models import Role
from triage.errors import InputError
from triage.pool.spreadsheet import MAX_FILE_BYTES
from triage.profiles.hints import table
from triage.profiles.hints.examples import has_extra
from triage.profiles.hints.models import learning
from triage.profiles.hints.rule_file import read_rules, write_rules
from triage.text import counted
from triage.web.access import forbid_unless
from triage.web.body_limits import body_limit
from triage.web.downloads import csv_file
from triage.web.request_limits import ROOM_FOR_THE_FORM

blueprint = Blueprint("hints", __name__, url_prefix="/hints")


@blueprint.before_request
def admins_only() -> None:
    forbid_unless(Role.ADMIN)


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _page()


@blueprint.post("")
@body_limit(lambda: MAX_FILE_BYTES + ROOM_FOR_THE_FORM)
def upload() -> ResponseReturnValue:
    warnings: list[str] = []
    try:
        if not (file := request.files.get("file")):
            raise InputError("Choose a file.")
        rules = read_rules(file.read(), request.form.get("encoding"), warnings.append)
    except InputError as error:
        return _page(str(error)), 422
    table.replace_rules(rules)
    flash(" ".join([f"The table now has {counted(len(rules), 'rule')}.", *warnings]))
    return redirect(url_for(".index"))


@blueprint.get("/rules.csv")
def export() -> Response:
    return csv_file("rules.csv", write_rules(table.stored_rules()))


def _page(problem: str = "") -> str:
    rules = table.stored_rules()
    return render_template(
        "profiles/hints.html",
        count=len(rules),
        warning=table.warning_about(rules),
        problem=problem,
        learning=learning() if has_extra() else None,
    )
