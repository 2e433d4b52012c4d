"""The search for old performance bugs that nobody has tagged."""
