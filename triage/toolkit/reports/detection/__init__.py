"""Finds lasting changes in a series of measurements."""
