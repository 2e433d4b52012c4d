"""The dashboard. A view parses, calls one action and shows the result."""

from flask import Flask

from triage.benchmarks.alerts import views as alerts
from triage.benchmarks.codediffs import views
from triage.benchmarks.projects import settings_views
from triage.benchmarks.projects import views as projects
from triage.benchmarks.uploads import views as reports
from triage.cases import views as bugs
from triage.cases.analysis import other_views, stuck_views
from triage.cases.analysis.learning import views as learning
from triage.cases.follow_up import views as aftermath
from triage.cases.review import undo_views
from triage.cases.review import views as review
from triage.cases.review.intake import views as intake
from triage.cases.review.meeting import views as meeting
from triage.cases.sync.webhook import init_hooks
from triage.cases.workload import views as backlog
from triage.cases.workload.pool import views as pool
from triage.core.web import errors
from triage.core.web.access import init_access
from triage.core.web.rate_limit import init_rate_limit
from triage.core.web.request_limits import init_request_limits
from triage.core.web.security import init_security
from triage.core.web.static_files import init_static_files
from triage.core.web.submissions import init_submissions
from triage.core.web.templating import init_templating
from triage.evidence.hints import views as hints
from triage.evidence.profiles import views as profiles
from triage.insights import views as insights
from triage.notifications import views as calendar
from triage.notifications.digests import unsubscribe_views
from triage.notifications.digests import views as digests
from triage.operations import outbox_views
from triage.operations import views as status
from triage.operations.monitoring import init_monitoring
from triage.people.accounts import oidc_views, password_reset_views, sign_in_views
from triage.people.accounts import views as account
from triage.pulls import guides
from triage.pulls import views as pulls
from triage.settings import Settings
from triage.web.api import init_api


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
        sign_in_views,
        oidc_views,
        password_reset_views,
        account,
        calendar,
        digests,
        unsubscribe_views,
        bugs,
        other_views,
        profiles,
        hints,
        stuck_views,
        learning,
        guides,
        review,
        meeting,
        undo_views,
        intake,
        aftermath,
        backlog,
        pool,
        insights,
        projects,
        settings_views,
        reports,
        alerts,
        pulls,
        views,
        outbox_views,
        status,
    ):
        app.register_blueprint(pages.blueprint)
