"""The API's error responses, which all have the same JSON format."""

from collections import defaultdict

from apiflask import HTTPError
from flask import Response, jsonify
from pydantic import BaseModel, Field
from werkzeug.exceptions import HTTPException

from triage.lib.errors import InputError


class Problem(BaseModel):
    message: str = Field(description="What is wrong, for a person to read.")
    fields: dict[str, list[str]] = Field(description="What is wrong with each input, by name.")


def problem_for(error: HTTPException) -> Response:
    response = _problem(error.code or 500, error.description or error.name, {})
    # Such as Allow, Retry-After and WWW-Authenticate.
    response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
    return response


def handle_input_error(error: InputError) -> Response:
    """Respond to an action's `InputError`."""
    fields = defaultdict(list)
    for each in (error, *error.others):
        if each.field:
            fields[each.field].append(str(each))
    return _problem(422, str(error), fields)


def handle_schema_error(error: HTTPError) -> Response:
    """Respond to a schema violation. APIFlask groups the errors under `query` or `json`."""
    fields = {name: errors for part in error.detail.values() for name, errors in part.items()}
    message = " ".join(f"{name}: {errors[0]}." for name, errors in fields.items())
    return _problem(error.status_code, message or error.message or "", fields)


def _problem(status: int, message: str, fields: dict[str, list[str]]) -> Response:
    response = jsonify(Problem(message=message, fields=fields).model_dump())
    response.status_code = status
    return response
