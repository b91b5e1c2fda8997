"""The jobs that fetch: what happens between a request and `graphgen`."""
