"""Profiles: parsing and summarising them, finding them in bugs, and deriving component hints."""
