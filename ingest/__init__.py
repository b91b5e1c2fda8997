"""Getting facts into Postgres: transfers, tokens and labels. Knows nothing of graphs."""
