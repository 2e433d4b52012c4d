"""Backup files, and copying a database."""
