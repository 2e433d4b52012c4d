"""The triage team's decisions: approve, send back and undo, with the intake and the meeting."""
