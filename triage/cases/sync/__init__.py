"""Two-way sync with Bugzilla: pull updates cases, and delivery sends queued writes."""
