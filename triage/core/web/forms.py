"""The forms. They only parse: the rules are the actions', whose errors land at their field."""

from wtforms import (
    Form,
)

from triage.lib.errors import InputError, StaleError


def status_of(error: InputError) -> int:
    return 409 if isinstance(error, StaleError) else 422


def show_error(form: Form, error: InputError) -> None:
    for each in (error, *error.others):
        if each.field and each.field in form:
            form[each.field].errors = [*form[each.field].errors, str(each)]
        else:
            form.form_errors.append(str(each))
