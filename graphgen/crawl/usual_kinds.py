"""Which kinds of transfer a crawl reads where none are named."""

import logging

from sqlalchemy import Connection

from graphgen.rules.options import WITHOUT_NFTS, GraphOptions
from graphgen.store.records import StoredGraph
from ingest.kinds import NFT_KINDS
from ingest.store.coverage import is_loaded_without

log = logging.getLogger(__name__)


def with_usual_kinds(
    db: Connection, options: GraphOptions, stored: StoredGraph | None, *, can_fetch: bool
) -> GraphOptions:
    """All, but no NFTs for a stored graph that has none, or for a dataset that came with none."""
    if "kinds" in options.model_fields_set:
        return options
    if stored is None or stored.spec.options.strategy != "value":
        is_lacking = not can_fetch and is_loaded_without(db, NFT_KINDS)
        return options.without_nfts() if is_lacking else options
    if stored.spec.options.kinds != WITHOUT_NFTS:
        return options
    if can_fetch:
        log.warning(
            "This graph was made without NFTs, and keeps its kinds. `--kinds all` adds them."
        )
    return options.without_nfts()
