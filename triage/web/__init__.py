"""The dashboard. A view parses, calls one action and shows the result."""

from flask import Flask

from triage.config import Settings
from triage.web import (
    account,
    aftermath,
    alerts,
    backlog,
    bugs,
    calendar,
    codediffs,
    digests,
    errors,
    guides,
    hints,
    insights,
    intake,
    learning,
    meeting,
    oidc,
    password_reset,
    pool,
    profiler,
    profiles,
    project_settings,
    projects,
    pulls,
    reports,
    review,
    sign_in,
    status,
    stuck,
    undo,
    unsubscribe,
    writes,
)
from triage.web.access import init_access
from triage.web.api import init_api
from triage.web.hooks import init_hooks
from triage.web.monitoring import init_monitoring
from triage.web.rate_limit import init_rate_limit
from triage.web.request_limits import init_request_limits
from triage.web.security import init_security
from triage.web.static_files import init_static_files
from triage.web.submissions import init_submissions
from triage.web.templating import init_templating


def init_web(app: Flask, settings: Settings) -> None:
    init_rate_limit(app, settings)
    init_request_limits(app)
    init_security(app, settings)
    init_monitoring(app)
    init_access(app)
    init_submissions(app)
    init_api(app, settings)
    init_hooks(app)
    init_static_files(app)
    init_templating(app, settings)
    for pages in (
        errors,
        sign_in,
        oidc,
        password_reset,
        account,
        calendar,
        digests,
        unsubscribe,
        bugs,
        profiler,
        profiles,
        hints,
        stuck,
        learning,
        guides,
        review,
        meeting,
        undo,
        intake,
        aftermath,
        backlog,
        pool,
        insights,
        projects,
        project_settings,
        reports,
        alerts,
        pulls,
        codediffs,
        writes,
        status,
    ):
        app.register_blueprint(pages.blueprint)
