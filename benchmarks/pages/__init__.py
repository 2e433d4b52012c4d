"""Page times of an installation with 100,000 cases, compared with one with 1,000."""
