"""Runs a benchmark on two builds under a profiler, on the author's own machine."""
