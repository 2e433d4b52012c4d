"""The base of the request bodies that act on a case."""

from pydantic import Field

from triage.core.api.blueprints import Body


class CaseBody(Body):
    seen: int | None = Field(
        None, description="The revision that you read. If the case has changed since, this fails."
    )
