"""The pool's pages, API and commands. They are not in `people.pool` because they need cases."""
