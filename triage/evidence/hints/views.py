"""The admin page for hints: the table of component rules, and the text model's status."""

from flask import Blueprint, Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from triage.core.web.access import restrict_to_role
from triage.core.web.downloads import csv_file
from triage.core.web.edit_forms import transaction_if_unchanged
from triage.core.web.form_errors import on_input_error, status_of
from triage.core.web.request_limits import FORM_OVERHEAD_BYTES, body_limit
from triage.evidence.hints import rule_store
from triage.evidence.hints.models import training_status
from triage.evidence.hints.rule_file import read_rules, write_rules
from triage.evidence.hints.text.examples import has_extra
from triage.lib.errors import InputError
from triage.lib.spreadsheet import MAX_FILE_BYTES
from triage.lib.text import pluralize
from triage.people.accounts.models import Role

blueprint = Blueprint("hints", __name__, url_prefix="/hints")
restrict_to_role(blueprint, Role.ADMIN)


@blueprint.get("")
def index() -> ResponseReturnValue:
    return _page()


@blueprint.post("")
@body_limit(lambda: MAX_FILE_BYTES + FORM_OVERHEAD_BYTES)
def upload() -> ResponseReturnValue:
    warnings: list[str] = []
    on_input_error(lambda error: (_page(str(error)), status_of(error)))
    if not (file := request.files.get("file")):
        raise InputError("Choose a file.")
    rules = read_rules(file.read(), request.form.get("encoding"), warnings.append)
    with transaction_if_unchanged("the table", rule_store.stored_rules):
        rule_store.replace_rules(rules)
    flash(" ".join([f"The table now has {pluralize(len(rules), 'rule')}.", *warnings]))
    return redirect(url_for(".index"))


@blueprint.get("/rules.csv")
def export() -> Response:
    return csv_file("rules.csv", write_rules(rule_store.stored_rules()))


def _page(problem: str = "") -> str:
    rules = rule_store.stored_rules()
    return render_template(
        "evidence/hints/index.html",
        count=len(rules),
        rules=rules,
        warning=rule_store.unknown_components_warning(rules),
        problem=problem,
        training=training_status() if has_extra() else None,
    )
