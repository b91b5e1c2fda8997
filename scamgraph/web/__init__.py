"""A graph in the browser."""
