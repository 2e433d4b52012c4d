"""What all features build on: database, outbox, email, and the base of pages and API."""
