"""`doctor`: tries what the code assumes of each service, before a crawl relies on it."""
