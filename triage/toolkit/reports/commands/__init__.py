"""`triage compare`, and the sub-commands of `triage report`."""
