"""The scheduler, and one short module per job. A job is named after its module."""
