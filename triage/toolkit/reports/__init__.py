"""Records, reads and compares benchmark reports."""
