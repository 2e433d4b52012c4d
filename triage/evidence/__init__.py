"""What a bug's page offers its profiler: profiles, component hints and similar bugs."""
