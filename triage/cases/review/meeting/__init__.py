"""The triage meeting: its agenda and minutes."""
