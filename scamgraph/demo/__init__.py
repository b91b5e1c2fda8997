"""A made-up chain, served over HTTP, on which the whole pipeline runs with no network."""
