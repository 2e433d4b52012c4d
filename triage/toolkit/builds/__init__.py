"""Locates a commit's build, then downloads and unpacks it into a local folder."""
