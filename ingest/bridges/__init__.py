"""Where money that entered a bridge went, as the receipt of its transaction says."""
