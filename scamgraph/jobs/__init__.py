"""What each command does, between the user's request and `graphgen`."""
