"""The graph of Ethereum scams."""
