"""Crawls and refreshes: feeds the rules with histories, and stores the result."""
