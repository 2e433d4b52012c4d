"""Finds, downloads, stores and shows the profiles of a bug."""
