"""The base classes of the API: its blueprint, request bodies and query strings."""

import json
from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import Annotated, Any, get_type_hints

from apiflask import APIBlueprint, FileSchema, HTTPError
from flask import Response, request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from werkzeug.exceptions import BadRequest

from triage.core.api.errors import handle_input_error, handle_schema_error
from triage.core.web.access import API_PREFIX, View, abort_unless_role
from triage.core.web.security import exempt_from_csrf
from triage.lib.errors import InputError

_INPUTS = {"body": "json", "query": "query"}
MAX_JSON_DEPTH = 32
FILE_BODY = {
    "description": "The file itself, compressed or not. Its format is detected from its content.",
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


class Operations(APIBlueprint):
    def operation(
        self,
        method: str,
        rule: str,
        *,
        role: str | None = None,
        status: int = 200,
        content_type: str = "application/json",
        **doc: Any,
    ) -> Callable[[View], View]:
        """Register a view as an API operation, whose id is the view's name.

        The models of its `body` and `query` parameters validate the request. Its return type
        describes the response, and None means a 204.
        """

        def register(view: View) -> View:
            hints = get_type_hints(view)
            wrapped: Callable[..., Any] = view
            if hints["return"] is type(None):
                wrapped = self.output({}, status_code=204)(wrapped)
            else:
                output = FileSchema() if hints["return"] is Response else hints["return"]
                wrapped = self.output(output, status, content_type=content_type)(wrapped)
            for name, location in _INPUTS.items():
                if name in hints:
                    wrapped = self.input(hints[name], location=location, arg_name=name)(wrapped)
            if role:
                # Outermost, so that a missing role is reported before an invalid body.
                wrapped = _only_for(role, wrapped)
                doc.setdefault("responses", {})[403] = f"This is for the role {role}."
            self.route(rule, methods=[method])(self.doc(operation_id=view.__name__, **doc)(wrapped))
            return view

        return register


def api_blueprint(name: str, import_name: str, *, takes_files: bool = False) -> Operations:
    """Create a blueprint that turns an `InputError` from its views into a 422."""
    blueprint = Operations(f"api_{name}", import_name, tag=name.capitalize(), url_prefix=API_PREFIX)
    exempt_from_csrf(blueprint)
    if not takes_files:
        blueprint.before_request(_read_body)
    blueprint.register_error_handler(InputError, handle_input_error)
    blueprint.register_error_handler(HTTPError, handle_schema_error)
    return blueprint


def _only_for(role: str, view: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(view)
    def guarded(**arguments: Any) -> Any:
        abort_unless_role(role)
        return view(**arguments)

    return guarded


def _read_body() -> None:
    """Check the JSON first: APIFlask blames invalid JSON on browsers, and crashes on deep JSON."""
    try:
        body = request.get_json(force=True)
        # JSON can contain half a surrogate pair, which no database stores.
        json.dumps(body, ensure_ascii=False).encode()
        is_too_deep = _is_too_deep(body)
    except (BadRequest, UnicodeError):
        raise InputError("The body is not valid JSON.") from None
    except RecursionError:
        is_too_deep = True
    if is_too_deep:
        raise InputError(f"The body is nested deeper than the limit of {MAX_JSON_DEPTH} levels.")
    if not isinstance(body, dict):
        raise InputError("The body must be a JSON object.")


def _is_too_deep(value: object, room: int = MAX_JSON_DEPTH) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return room == 0 or any(_is_too_deep(item, room - 1) for item in items)


def _read_day(value: object) -> object:
    """Parse an ISO date. Pydantic's lax mode would also accept a number, as a Unix time."""
    return date.fromisoformat(value) if isinstance(value, str) else value


Day = Annotated[date, BeforeValidator(_read_day)]
Encoding = Annotated[
    str,
    Field(description="The encoding of a non-Unicode file, such as windows-1251. Else guessed."),
]
Version = Annotated[
    str | None,
    Field(description="The `version` that you read. If it has changed since, this is refused."),
]


class Body(BaseModel):
    # A misspelt `dry_run`, or a "no" in place of false, must not be guessed at.
    model_config = ConfigDict(extra="forbid", strict=True)


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")
