"""Reads the assembly that a compiler writes."""
