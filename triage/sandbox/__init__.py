"""Fake Bugzilla and GitHub servers and the demo, for tests, `triage sandbox` and `demo`."""
