"""Each metric's values over a project's commits."""
