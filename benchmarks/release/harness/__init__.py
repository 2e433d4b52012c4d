"""Installs, starts and drives either version, through its public interfaces alone."""
