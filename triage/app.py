"""The application factory. It wires the features together, and nothing else knows them all."""

from functools import partial
from importlib import import_module
from os import PathLike

from flask import Flask

from triage.benchmarks.alerts.linking import look_up_links
from triage.benchmarks.alerts.queries import BUG_HAS_ALERTS
from triage.benchmarks.codediffs.api import AFTER_UPLOAD
from triage.benchmarks.projects.access import IS_PUBLIC_COMMIT
from triage.cases.analysis.actions import LINK_EVIDENCE
from triage.cases.analysis.impact.scoring import check_impact_settings
from triage.cases.bug_details import HAS_ALERTS
from triage.cases.bug_page import EVIDENCE
from triage.cases.queries import is_hidden_bug
from triage.cases.schemes.current_scheme import require_same_scheme
from triage.cases.sync.commands import AFTER_SYNC
from triage.core.api.description import Application, init_description
from triage.core.clock import Clock
from triage.core.commands import STARTUP_CHECK
from triage.core.db import init_db
from triage.core.logs import start_logging
from triage.core.mail.channel import COMPOSE_EMAIL
from triage.core.web.rate_limit import init_rate_limit
from triage.core.web.request_limits import init_request_limits
from triage.core.web.security import init_security
from triage.core.web.submissions import init_submissions
from triage.core.web.submissions.unsent import IS_ACTIVE_MEMBER, IS_HIDDEN_BUG
from triage.core.web.templating import init_static_files, init_templating
from triage.evidence.bug_page import evidence_of, link_evidence
from triage.lib.assets import asset_path
from triage.notifications.compose import compose_email
from triage.notifications.digests.team import PROBLEMS
from triage.operations.monitoring import init_monitoring
from triage.operations.problems import work_problems
from triage.people.accounts.access import init_access
from triage.people.accounts.members import is_active_member
from triage.pulls.housekeeping import publish_code_diff
from triage.pulls.visibility import is_public_commit
from triage.settings import Settings, load_settings
from triage.sidebar import sidebar
from triage.trackers.bugzilla.client import EXTRA_FIELDS

# Each of these modules has a `blueprint`.
_PAGES = (
    "triage.core.web.errors",
    "triage.people.accounts.auth.views",
    "triage.people.accounts.auth.oidc_views",
    "triage.people.accounts.auth.reset_views",
    "triage.people.accounts.views",
    "triage.cases.views",
    "triage.cases.analysis.views",
    "triage.cases.analysis.learning.views",
    "triage.cases.review.views",
    "triage.cases.review.undo_views",
    "triage.cases.review.intake.views",
    "triage.cases.review.meeting.views",
    "triage.cases.follow_up.views",
    "triage.cases.workload.views",
    "triage.cases.workload.reassign",
    "triage.cases.workload.pool_admin.views",
    "triage.cases.sync.webhook",
    "triage.evidence.profiles.views",
    "triage.evidence.hints.views",
    "triage.benchmarks.projects.views",
    "triage.benchmarks.projects.settings_views",
    "triage.benchmarks.uploads.views",
    "triage.benchmarks.alerts.views",
    "triage.benchmarks.codediffs.views",
    "triage.pulls.views",
    "triage.pulls.guides",
    "triage.pulls.sync.webhook",
    "triage.insights.views",
    "triage.notifications.calendar_feed",
    "triage.notifications.digests.views",
    "triage.notifications.digests.unsubscribe_views",
    "triage.operations.views",
    "triage.operations.outbox_views",
)
# In the order of the OpenAPI description.
_API = (
    "triage.cases.api",
    "triage.cases.analysis.api",
    "triage.evidence.profiles.api",
    "triage.cases.review.api",
    "triage.cases.review.intake.api",
    "triage.cases.lingering.api",
    "triage.cases.follow_up.api",
    "triage.cases.review.meeting.api",
    "triage.cases.workload.api",
    "triage.cases.sync.api",
    "triage.operations.api",
    "triage.cases.workload.pool_admin.member_api",
    "triage.cases.workload.pool_admin.roster_api",
    "triage.people.pool.api",
    "triage.cases.workload.pool_admin.iteration_api",
    "triage.insights.api",
    "triage.benchmarks.projects.api",
    "triage.benchmarks.uploads.api",
    "triage.benchmarks.alerts.api",
    "triage.pulls.api",
    "triage.benchmarks.codediffs.api",
)
# The templates that later features show inside the pages of a case.
_TEMPLATE_SLOTS = {
    "bug_regressions": "benchmarks/alerts/on_bug_page.html",
    "bug_evidence": "evidence/on_bug_page.html",
    "analysis_form_basis": "evidence/profiles/in_analysis_form.html",
    "analysis_basis": "evidence/profiles/under_analysis.html",
    "meeting_evidence": "evidence/profiles/on_bug_page.html",
}


def load_app(config: str | PathLike[str] | None, clock: Clock | None = None) -> Flask:
    """Read the settings, start the log and build the application."""
    settings = load_settings(config)
    start_logging(settings.sections)
    return build_app(settings, clock)


def build_app(settings: Settings, clock: Clock | None = None) -> Flask:
    """Touches neither the database nor the network, and starts no job."""
    app = Application(
        "triage", template_folder=asset_path("templates"), static_folder=asset_path("static")
    )
    app.extensions["triage.settings"] = settings.sections
    app.extensions["triage.clock"] = clock or Clock()
    with app.app_context():
        check_impact_settings()
    init_db(app, settings.app.database_url.get_secret_value())
    # Each request passes these in this order.
    init_rate_limit(app, settings.app)
    init_request_limits(app)
    init_security(app, settings.app)
    init_monitoring(app)
    init_access(app)
    init_submissions(app)

    init_description(app, settings.app)
    init_static_files(app)
    init_templating(app)
    app.jinja_env.globals.update(settings=settings, sidebar=sidebar, slots=_TEMPLATE_SLOTS)
    for module in (*_API, *_PAGES):
        app.register_blueprint(import_module(module).blueprint)
    _fill_slots(app, settings)
    return app


def _fill_slots(app: Flask, settings: Settings) -> None:
    """Every call from an earlier feature to a later one is listed here."""
    STARTUP_CHECK.fill(app, require_same_scheme)
    COMPOSE_EMAIL.fill(app, compose_email)
    IS_ACTIVE_MEMBER.fill(app, is_active_member)
    IS_HIDDEN_BUG.fill(app, is_hidden_bug)
    EXTRA_FIELDS.fill(app, [settings.scheme.field] if settings.scheme.field else [])
    EVIDENCE.fill(app, evidence_of)
    HAS_ALERTS.fill(app, BUG_HAS_ALERTS)
    LINK_EVIDENCE.fill(app, link_evidence)
    AFTER_SYNC.fill(app, partial(look_up_links, force=True))
    AFTER_UPLOAD.fill(app, publish_code_diff)
    IS_PUBLIC_COMMIT.fill(app, is_public_commit)
    PROBLEMS.fill(app, work_problems)
