"""From seeds to a stored subgraph: expansion, stops, traced value, refresh and export."""
