"""A JSON-RPC node as a source of transfers."""

from ingest.providers.node.node import Node

__all__ = ["Node"]
