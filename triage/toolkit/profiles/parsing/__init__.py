"""Helpers that several profile readers share."""
