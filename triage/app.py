"""The application factory: the one place that wires the parts together."""

from collections.abc import Iterator
from contextlib import contextmanager

from flask import Flask

from triage.cases.analysis.impact.scoring import check_impact_settings
from triage.core.clock import Clock
from triage.core.db import db, init_db
from triage.lib.assets import asset_path
from triage.settings import Settings
from triage.web import init_web
from triage.web.api import Application


def build_app(settings: Settings, clock: Clock | None = None) -> Flask:
    """Touches neither the database nor the network, and starts no job."""
    app = Application(
        "triage", template_folder=asset_path("templates"), static_folder=asset_path("static")
    )
    app.extensions["triage.settings"] = settings
    app.extensions["triage.core.clock"] = clock or Clock()
    with app.app_context():
        check_impact_settings()
    init_db(app, settings.app.database_url.get_secret_value())
    init_web(app, settings)
    return app


@contextmanager
def entered(app: Flask) -> Iterator[Flask]:
    """The application's context, for work outside a request. It leaves no connection open."""
    with app.app_context():
        try:
            yield app
        finally:
            db.session.remove()
            db.engine.dispose()
