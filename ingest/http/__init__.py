"""HTTP within bounds: transport, retries, rate limits, quotas and secrets."""
