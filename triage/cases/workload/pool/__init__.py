"""The pool's pages, API and commands that show loads or hand bugs over."""
