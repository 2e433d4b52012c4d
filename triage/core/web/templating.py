"""Filters and names that the templates of pages and mail share."""

from flask import Flask
from jinja2 import StrictUndefined
from markupsafe import Markup

from triage.benchmarks.models import title_of
from triage.cases.analysis.evidence import attachment_kind, profile_links
from triage.cases.analysis.impact import scoring
from triage.cases.lingering.actions import count_lingering
from triage.cases.review import actions
from triage.cases.review.existing_priority import lowered_priority
from triage.cases.schemes.current_scheme import current_scheme
from triage.cases.sync.lost_writes import lost_writes_of
from triage.cases.writes import intent_of
from triage.core import clock
from triage.core.charts import Chart, draw
from triage.core.charts.traces import Lanes, Traces, draw_lanes, draw_traces
from triage.core.dates import ago, day, duration, moment
from triage.core.db.versions import version_of
from triage.core.outbox.pause import current_pause
from triage.evidence.profiles import store
from triage.evidence.profiles.flame_graph import category_hues
from triage.lib.text import counted, shortened
from triage.settings import Settings
from triage.sidebar import sidebar
from triage.toolkit.profiles.amounts import Scale, length_of_time, percent
from triage.toolkit.reports.amounts import amount, relative_change, signed_percent


def init_templating(app: Flask, settings: Settings) -> None:
    environment = app.jinja_env
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.undefined = StrictUndefined
    environment.policies["urlize.rel"] = "nofollow noopener noreferrer"
    environment.filters.update(
        ago=ago, counted=counted, day=day, duration=duration, moment=moment, shortened=shortened
    )
    environment.filters["rank"] = lambda priority: current_scheme().rank(priority)
    environment.filters.update(
        amount=amount, chart=drawn, length_of_time=length_of_time, signed_percent=signed_percent
    )
    environment.globals.update(
        category_hues=category_hues,
        may_remove=store.may_remove,
        may_retry=store.may_retry,
        percent=percent,
        scale_of=Scale.of,
        relative_change=relative_change,
        title_of=title_of,
        attachment_kind=attachment_kind,
        count_lingering=count_lingering,
        intent_of=intent_of,
        profile_links=profile_links,
        proposes_outcome=actions.proposes_outcome,
        current_pause=current_pause,
        current_date=clock.today,
        may_approve=actions.may_approve,
        proposed_priority=actions.proposed_priority,
        lowered_priority=lowered_priority,
        priority_warning=actions.priority_warning,
        lost_writes_of=lost_writes_of,
        priority_for=scoring.priority_for,
        unknown_keywords=scoring.unknown_keywords,
        scheme=current_scheme,
        settings=settings,
        sidebar=sidebar,
        version_of=version_of,
    )


def drawn(chart: Chart | Traces | Lanes) -> Markup:
    if isinstance(chart, Chart):
        html = draw(chart)
    else:
        html = draw_traces(chart) if isinstance(chart, Traces) else draw_lanes(chart)
    return Markup(html)  # noqa: S704 - they escape all text
