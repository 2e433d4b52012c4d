"""Reads, summarises and compares profiles."""
