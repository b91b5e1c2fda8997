"""Who lists an address as a scam, and which addresses are services."""
