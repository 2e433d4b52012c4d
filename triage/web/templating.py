"""Filters and names that the templates of pages and mail share."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from flask import Flask
from jinja2 import StrictUndefined
from markupsafe import Markup

from triage import clock
from triage.accounts.models import Role
from triage.cases import actions, queries, scoring
from triage.cases.current_scheme import current_scheme
from triage.cases.evidence import attachment_kind, profile_links
from triage.cases.existing_priority import lowered_priority
from triage.cases.kinds import State
from triage.cases.lingering import count_lingering
from triage.cases.lost_writes import lost_writes_of
from triage.cases.writes import intent_of, open_writes
from triage.charts import Chart, draw
from triage.charts.traces import Lanes, Traces, draw_lanes, draw_traces
from triage.config import Settings, current_settings
from triage.db.counting import Count
from triage.db.versions import version_of
from triage.outbox.pause import current_pause
from triage.profiles import store
from triage.profiles.amounts import Scale, length_of_time, percent
from triage.reports.alerts.queries import count_open_alerts
from triage.reports.amounts import amount, relative_change, signed_percent
from triage.reports.history.models import title_of
from triage.reports.history.projects import has_projects
from triage.sync.models import SyncStatus, sync_status
from triage.text import counted, shortened
from triage.web.access import current_member
from triage.web.profile_flame import category_hues

_UNITS = (
    ("day", timedelta(days=1)),
    ("hour", timedelta(hours=1)),
    ("minute", timedelta(minutes=1)),
)


@dataclass(frozen=True)
class Sidebar:
    own_bugs: int
    counts: Counter[State]
    returned: int
    stuck_writes: int
    # None for a team without benchmarks.
    open_alerts: Count | None
    status: SyncStatus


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


def sidebar() -> Sidebar:
    member = current_member()
    writes = open_writes() if member.has_role(Role.ADMIN) else []
    return Sidebar(
        own_bugs=queries.loads()[member.id],
        counts=queries.state_counts(State.NOMINATED, State.ANALYZED, State.WAITING),
        returned=queries.count_returned(),
        stuck_writes=sum(write.is_stuck for write in writes),
        open_alerts=count_open_alerts() if has_projects() else None,
        status=sync_status(),
    )


def drawn(chart: Chart | Traces | Lanes) -> Markup:
    if isinstance(chart, Chart):
        html = draw(chart)
    else:
        html = draw_traces(chart) if isinstance(chart, Traces) else draw_lanes(chart)
    return Markup(html)  # noqa: S704 - they escape all text


def ago(then: datetime) -> str:
    age = clock.now() - then
    if age >= timedelta(days=730):
        return f"{age.days // 365} years ago"
    return next((f"{counted(age // n, unit)} ago" for unit, n in _UNITS if age >= n), "just now")


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def day(value: date) -> str:
    if isinstance(value, datetime):
        value = value.astimezone(current_settings().app.timezone)
    return f"{value.day} {value:%b %Y}"


def moment(value: datetime) -> str:
    return f"{day(value)}, {value.astimezone(current_settings().app.timezone):%H:%M %Z}"
