"""The parsers and builders that the report readers build on."""
