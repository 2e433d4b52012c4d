"""Statistics on the flow of bugs and on the pool, aggregated from audit events."""
