"""The guide to profiling, and approved analyses as examples."""
