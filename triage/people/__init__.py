"""Members: their accounts, and the pool of profilers."""
