"""A JSON-RPC node as a source of transfers."""

from ingest.providers.node.node import RpcNode

__all__ = ["RpcNode"]
