"""Evidence shown on a bug's page: profiles, component hints and similar bugs."""
