"""Explorers and nodes, with their rate limits and retries."""
