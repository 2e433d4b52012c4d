"""Clients for Bugzilla and the forges. They know nothing of cases."""
