"""Follows a case from one chain to the next."""
