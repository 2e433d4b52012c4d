"""The commands to back up, restore and copy the database."""
