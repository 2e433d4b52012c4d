"""Emails and chat posts about audit events, the weekly digest, and the calendar feed."""
