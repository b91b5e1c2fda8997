"""Daily dollar prices, from a DefiLlama-style API."""
