"""Files new bugs in Bugzilla, for alerts and pull requests."""
