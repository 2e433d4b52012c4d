"""Benchmarks on the service: projects, uploaded reports, their history, and alerts."""
