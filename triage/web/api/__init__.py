"""The JSON API. `access.py` lets in a bearer token alone, whose owner is `current_member()`."""

from flask import Flask

from triage.benchmarks.alerts import api as alerts
from triage.benchmarks.codediffs import api
from triage.benchmarks.projects import api as projects
from triage.benchmarks.uploads import api as reports
from triage.cases import api as cases
from triage.cases.analysis import api as profiling
from triage.cases.follow_up import api as aftermath
from triage.cases.lingering import api as lingering
from triage.cases.review import api as review
from triage.cases.review.intake import api as intake
from triage.cases.review.meeting import api as meetings
from triage.cases.sync import api as writes
from triage.cases.workload import api as backlog
from triage.cases.workload.pool import iteration_api, member_api, roster_api
from triage.core.api.description import Application, init_description
from triage.core.web.access import public
from triage.evidence.profiles import api as profiles
from triage.insights import api as insights
from triage.operations import api as status
from triage.people.pool import api as absences
from triage.pulls import api as pulls
from triage.settings import Settings

__all__ = ["Application", "init_api"]


def init_api(app: Flask, settings: Settings) -> None:
    init_description(app, settings)
    public(app.view_functions["openapi.spec"])
    for operations in (
        cases,
        profiling,
        profiles,
        review,
        intake,
        lingering,
        aftermath,
        meetings,
        backlog,
        writes,
        status,
        member_api,
        roster_api,
        absences,
        iteration_api,
        insights,
        projects,
        reports,
        alerts,
        pulls,
        api,
    ):
        app.extensions["csrf"].exempt(operations.blueprint)
        app.register_blueprint(operations.blueprint)
