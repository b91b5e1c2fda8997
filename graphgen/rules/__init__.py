"""The graph's definition, with no I/O."""
