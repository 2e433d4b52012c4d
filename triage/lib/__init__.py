"""General helpers that need neither Flask nor a database."""
