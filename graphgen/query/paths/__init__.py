"""By which transfers money went from one address to another."""
