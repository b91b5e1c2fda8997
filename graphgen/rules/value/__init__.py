"""The `value` strategy: an address is read only if enough of the seeds' money reached it."""
