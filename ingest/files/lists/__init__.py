"""Lists of addresses, as people keep them."""
