"""Injects seeded faults into Perf Triage and into a plain read, write and retry loop."""
