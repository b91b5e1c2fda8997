"""Writes a graph as files."""
