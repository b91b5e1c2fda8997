"""Fetches into the store, with this process's providers or through workers."""
