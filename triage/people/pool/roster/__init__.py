"""Imports and exports the roster as a CSV or Excel file."""
