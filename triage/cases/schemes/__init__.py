"""How Bugzilla shows states and priorities: as whiteboard tags or in a field."""
