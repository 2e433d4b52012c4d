"""Members, their accounts, and the pool in which they serve."""
