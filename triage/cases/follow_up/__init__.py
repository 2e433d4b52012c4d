"""Reminders for overdue analyses, and what becomes of approved bugs."""
