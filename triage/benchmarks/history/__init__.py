"""Uploaded reports: their projects, systems and commits, and each metric's values over time."""
