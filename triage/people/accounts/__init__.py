"""Members and their roles, sessions, API tokens and account page. Signing in is in `auth`."""
