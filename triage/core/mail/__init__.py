"""Sends the outbox's emails by SMTP, or saves them to a folder."""
