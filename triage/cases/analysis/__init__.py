"""A profiler's work on a bug: the analysis, its draft, questions and requests for help."""
