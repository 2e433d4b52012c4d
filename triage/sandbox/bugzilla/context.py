"""Access to the values that the server puts in each request's WSGI environment."""

from flask import request

from triage.sandbox.bugzilla.site import BugzillaSite

SITE_KEY = "sandbox.site"
# The write that a test wants to run in the middle of this request, if any.
OVERLAP_KEY = "sandbox.overlap"


def current_site() -> BugzillaSite:
    site: BugzillaSite = request.environ[SITE_KEY]
    return site
