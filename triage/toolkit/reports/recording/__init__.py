"""Runs a script or a command several times, and makes one report of it."""
