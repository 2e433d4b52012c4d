"""Sends our writes to Bugzilla, exactly once and without overwriting people's edits."""
