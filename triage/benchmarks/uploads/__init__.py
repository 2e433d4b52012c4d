"""Uploaded benchmark reports: storing, showing and comparing them."""
