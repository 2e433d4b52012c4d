"""A fake GitHub HTTP server that keeps the real one's pitfalls.

It pages its lists, silently truncates a list of files, and rejects what GitHub rejects. A more
forgiving server would hide bugs in its clients.
"""

from triage.sandbox.github.repository import MergeRefusedError
from triage.sandbox.github.server import FakeGitHub

__all__ = ["FakeGitHub", "MergeRefusedError"]
