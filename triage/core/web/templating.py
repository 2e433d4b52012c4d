"""Filters and names that the templates of pages and mail share."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, Flask
from jinja2 import StrictUndefined
from markupsafe import Markup

from triage.core import clock
from triage.core.charts import Chart, draw
from triage.core.charts.traces import Lanes, Traces, draw_lanes, draw_traces
from triage.core.dates import ago, day, duration, moment
from triage.core.db.optimistic_locking import version_of
from triage.core.outbox.pause import current_pause
from triage.lib.text import pluralize, shorten


def init_templating(app: Flask) -> None:
    environment = app.jinja_env
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.undefined = StrictUndefined
    environment.policies["urlize.rel"] = "nofollow noopener noreferrer"
    environment.filters.update(
        ago=ago, counted=pluralize, day=day, duration=duration, moment=moment, shortened=shorten
    )
    environment.filters["chart"] = drawn
    environment.globals.update(
        current_pause=current_pause, current_date=clock.today, version_of=version_of
    )


def add_template_globals(blueprint: Blueprint, **functions: Callable[..., Any]) -> None:
    for name, function in functions.items():
        blueprint.add_app_template_global(function, name)


def drawn(chart: Chart | Traces | Lanes) -> Markup:
    if isinstance(chart, Chart):
        html = draw(chart)
    else:
        html = draw_traces(chart) if isinstance(chart, Traces) else draw_lanes(chart)
    return Markup(html)  # noqa: S704 - they escape all text
