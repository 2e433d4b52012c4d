"""Running the service: setup, checks, status, pause, the outbox, metrics, backups and serving."""
