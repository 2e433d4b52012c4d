"""The commands that need only files. Nothing here imports Flask or SQLAlchemy."""
