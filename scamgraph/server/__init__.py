"""`serve`: the report as a live page on this machine, with a JSON API."""
