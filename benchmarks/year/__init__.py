"""A simulated year of the pool, on the real code with a simulated clock."""
