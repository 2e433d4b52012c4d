"""The scheduler, and one short module per job. `schedule.py` lists them all."""
