"""Reads changed bugs from Bugzilla, and updates their cases."""
