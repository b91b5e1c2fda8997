"""Ranks the addresses of one graph, from the few of them that are known."""
