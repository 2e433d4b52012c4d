"""Members, their roles, and authentication."""
