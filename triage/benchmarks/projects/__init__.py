"""Benchmark projects, and the systems that upload to them."""
