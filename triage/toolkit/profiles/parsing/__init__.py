"""The parsers and checks that the profile readers build on."""
