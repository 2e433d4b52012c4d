"""Runs the HTTP server, and stops it gracefully."""
