"""API endpoints to list pull requests, and for a workflow to report that its run failed."""

from flask import abort
from pydantic import Field

from triage.benchmarks.projects.access import accepts_system_token, current_system
from triage.cases.schemas import Count
from triage.core.api.blueprints import Body, api_blueprint
from triage.core.paging import Page, Paging
from triage.pulls import queries, runs
from triage.pulls.schemas import PullRecord, pull_record

blueprint = api_blueprint("pulls", __name__)


class PullQuery(Paging):
    closed: bool = Field(False, description="List merged and closed ones instead of open ones.")


class RunFailure(Body):
    commit: str
    reason: str = Field("", max_length=runs.MAX_PROBLEM_LENGTH)


@blueprint.operation("GET", "/pulls")
def list_pulls(query: PullQuery) -> Page[PullRecord]:
    """List the pull requests that need a run or have had one, with their runs."""
    pulls = queries.select_pulls(is_open=not query.closed)
    return query.page_from(query.window(pulls), pull_record)


@blueprint.operation("POST", "/runs/failure", responses={403: "It takes a system's token."})
@accepts_system_token
def report_run_failure(body: RunFailure) -> Count:
    """Report that the token's system failed to measure a commit. Returns how many runs ended."""
    system = current_system() or abort(403, "This takes a system's token.")
    return Count(count=runs.report_failure(system, body.commit, body.reason))
