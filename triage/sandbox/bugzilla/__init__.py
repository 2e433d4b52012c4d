"""A fake Bugzilla HTTP server that keeps the real one's pitfalls.

It silently drops unknown filters and fields, silently truncates results, fails a batch for one
bad id and accepts stale writes. A more forgiving server would hide bugs in its clients.
"""

from triage.sandbox.bugzilla.bugfile import read_bugs
from triage.sandbox.bugzilla.errors import BugzillaError, Code
from triage.sandbox.bugzilla.server import FakeBugzilla
from triage.sandbox.bugzilla.site import BugzillaSite
from triage.sandbox.bugzilla.webhook import Webhook

__all__ = ["BugzillaError", "BugzillaSite", "Code", "FakeBugzilla", "Webhook", "read_bugs"]
