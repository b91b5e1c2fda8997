"""What looks like theft, in the history of the wallet that lost by it."""
