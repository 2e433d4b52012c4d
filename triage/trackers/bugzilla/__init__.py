"""The Bugzilla client, and the tables that mirror what it read. It does not depend on cases."""
