"""The API endpoint to upload a code diff."""

from collections.abc import Callable

from flask import request
from pydantic import BaseModel, Field

from triage.benchmarks.codediffs.models import StoredCodeDiff
from triage.benchmarks.codediffs.store import store_code_diff
from triage.benchmarks.projects.access import accepts_system_token
from triage.benchmarks.uploads.api import SenderQuery, current_sender
from triage.benchmarks.uploads.senders import UploadOrigin
from triage.core.api.blueprints import FILE_BODY, api_blueprint
from triage.core.slots import Slot
from triage.core.web.request_limits import body_limit
from triage.toolkit.reports.limits import MAX_FILE_BYTES

blueprint = api_blueprint("codediffs", __name__, takes_files=True)

AFTER_UPLOAD: Slot[Callable[[StoredCodeDiff], None]] = Slot("after_upload")


class CodeDiffQuery(SenderQuery):
    commit: str = Field(description="The head commit that was compared, as on the pull request.")


class CodeDiffRecord(BaseModel, from_attributes=True):
    id: int
    commit: str
    is_clean: bool = Field(description="Nothing differs, and no input was missed.")
    is_partial: bool = Field(description="It is clean, but not all data could be compared.")
    headline: str
    address: str


@blueprint.operation(
    "POST",
    "/codediffs",
    extensions={"requestBody": FILE_BODY},
    responses={403: "The token is not for that system."},
)
@accepts_system_token
@body_limit(lambda: MAX_FILE_BYTES)
def upload_code_diff(query: CodeDiffQuery) -> CodeDiffRecord:
    """Store a `codediff.json`, and show it on the pull requests of that commit."""
    with current_sender() as sender:
        stored = store_code_diff(request.get_data(), UploadOrigin(**query.model_dump()), sender)
    AFTER_UPLOAD.get()(stored)
    return CodeDiffRecord.model_validate(stored)
