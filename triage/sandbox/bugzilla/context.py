"""Access to the values that the server puts in each request's WSGI environment."""

from collections.abc import Callable

from flask import request

from triage.sandbox.bugzilla.site import BugzillaSite

SITE_KEY = "sandbox.site"
OVERLAP_KEY = "sandbox.overlap"


def current_site() -> BugzillaSite:
    site: BugzillaSite = request.environ[SITE_KEY]
    return site


def current_overlap() -> Callable[[], object] | None:
    """Return the write that a test wants to run in the middle of this request, if any."""
    overlap: Callable[[], object] | None = request.environ.get(OVERLAP_KEY)
    return overlap
