"""Reads the sections, symbols and data of ELF files."""
