"""The bot on the forge: the commands that it reads, and the comments and statuses it writes."""
