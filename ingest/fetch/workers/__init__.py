"""Fetching spread over machines that share one Postgres."""
