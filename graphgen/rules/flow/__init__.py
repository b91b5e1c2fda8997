"""The `flow` and `bfs` strategies: every path from a seed, whatever it carries."""
