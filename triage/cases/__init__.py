"""The triage process of a bug: schemes, states, actions, assignment and the audit trail."""
