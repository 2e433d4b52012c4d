"""Profilers' workloads: assigning bugs, reassigning them, and managing the backlog."""
