"""What is known of one address."""
