"""Where an address's money came from, and whom the lists flag among its sources."""
