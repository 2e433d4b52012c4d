"""The transactional outbox: one table and one delivery loop for all outgoing messages."""
