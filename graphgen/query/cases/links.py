"""The user's links, as they are listed."""

from msgspec import Struct

from graphgen.store.records import StoredGraph
from ingest.address import to_hex
from ingest.chains import chain_with_id


class LinkedPair(Struct, frozen=True):
    chain: str
    tx_hash: str
    target_chain: str
    target_tx_hash: str
    recipient: str
    share: float  # of the first transfer, that goes on


class StatedLink(Struct, frozen=True):
    source: str  # this and the next: as they were given
    target: str
    note: str
    transfers: list[LinkedPair]


def stated_links(graph: StoredGraph) -> list[StatedLink]:
    return [
        StatedLink(
            link.source,
            link.target,
            link.note,
            [
                LinkedPair(
                    chain_with_id(one.from_chain).name,
                    to_hex(one.departure.tx_hash),
                    chain_with_id(one.to_chain).name,
                    to_hex(one.arrival.tx_hash),
                    to_hex(one.arrival.receiver),
                    one.share,
                )
                for one in link.sequels
            ],
        )
        for link in graph.spec.ties.links
    ]
