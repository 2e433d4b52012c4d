"""The triage team's decisions: approve, send back, reconsider and undo."""
