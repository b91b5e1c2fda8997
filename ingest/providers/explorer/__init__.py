"""Etherscan-style APIs: Etherscan V2, Blockscout and Routescan."""

from ingest.providers.explorer.client import Explorer

__all__ = ["Explorer"]
