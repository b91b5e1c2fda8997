"""Where the money went, and what it adds up to."""
