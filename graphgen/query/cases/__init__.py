"""What an investigator asks of a graph."""
