"""The database: schema, embedded server, bulk writes and coverage."""
