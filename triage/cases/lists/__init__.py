"""The list of all bugs, with its filters and search."""
