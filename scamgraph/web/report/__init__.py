"""One HTML file that says where the money went, and whom to call."""
