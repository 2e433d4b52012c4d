"""Who has which bug: assignment, hand-over and the backlog."""
