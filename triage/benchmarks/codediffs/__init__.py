"""Code diffs that were uploaded to the service."""
