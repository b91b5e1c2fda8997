"""Reads stored graphs for the commands, the report and the server."""
