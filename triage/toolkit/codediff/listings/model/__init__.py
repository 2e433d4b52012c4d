"""The functions that every listing reader returns."""
