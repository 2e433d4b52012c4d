"""Helpers that several report readers share."""
