"""The sub-commands of `triage codediff`."""
