"""The graph of Ethereum scams. Start from `Workspace`."""

from importlib import import_module
from typing import TYPE_CHECKING

from ingest.errors import InputError, ProviderError, ScamgraphError, StoreError
from ingest.version import VERSION

if TYPE_CHECKING:
    from graphgen.crawl.progress import Progress
    from scamgraph.api.graph import Graph
    from scamgraph.api.workspace import Workspace

__version__ = VERSION
__all__ = [
    "Graph",
    "InputError",
    "Progress",
    "ProviderError",
    "ScamgraphError",
    "StoreError",
    "Workspace",
]

# Loaded on first use, so that `scamgraph --help` does not wait for the database's libraries.
_MODULES = {
    "Graph": "scamgraph.api.graph",
    "Progress": "graphgen.crawl.progress",
    "Workspace": "scamgraph.api.workspace",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'scamgraph' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
