"""Detects changes in stored series, groups them into alerts, and files bugs for alerts."""
