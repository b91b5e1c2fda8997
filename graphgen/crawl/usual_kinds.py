"""Which kinds of transfer a crawl reads where none are named."""

import logging

from sqlalchemy import Connection

from graphgen.rules.options import GraphOptions
from graphgen.store.records import StoredGraph
from ingest.kinds import FUNGIBLE_KINDS, NFT_KINDS
from ingest.store.coverage import kinds_of_dataset

log = logging.getLogger(__name__)


def with_usual_kinds(
    db: Connection, options: GraphOptions, stored: StoredGraph | None, *, can_fetch: bool
) -> GraphOptions:
    """All, less the NFTs that a stored graph was made without, or that a dataset came without."""
    if "kinds" in options.model_fields_set:
        return options
    earlier = stored.spec.options if stored else None
    if earlier and earlier.strategy == "value" and earlier.transfer_kinds == [*FUNGIBLE_KINDS]:
        nfts = earlier.nft_kinds
        if can_fetch and len(nfts) < len(NFT_KINDS):
            log.warning("The graph keeps its kinds, which leave NFTs out. `--kinds all` adds them.")
        return options.with_nfts(nfts)
    at_hand = None if can_fetch else kinds_of_dataset(db)
    return options if at_hand is None else options.with_nfts(at_hand)
