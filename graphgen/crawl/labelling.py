"""The labels as they stood when a crawl began, and what they make of its addresses."""

from collections.abc import Container, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine

from graphgen.rules.marks import marked
from graphgen.rules.stops import Stops
from graphgen.rules.subgraph import Subgraph
from graphgen.rules.ties import Ties
from graphgen.store.records import GraphSpec, Node
from ingest.address import parse_address
from ingest.asset import is_nft_text
from ingest.labels.consensus import consensus, load_names
from ingest.labels.label import StopLabel
from ingest.labels.stops import load_stops
from ingest.labels.version import labels_version
from ingest.store.database import stored_chain


class _Lists(NamedTuple):
    votes: Mapping[bytes, int]
    names: Mapping[bytes, str]
    stops: Mapping[bytes, Sequence[StopLabel]]

    @classmethod
    def load(cls, db: Connection) -> "_Lists":
        votes = {address: len(sources) for address, sources in consensus(db, 1).items()}
        return cls(votes, load_names(db), load_stops(db))


# Reading them takes longer than a short crawl, so each open database keeps them until they change.
_KEPT: WeakKeyDictionary[Engine, tuple[object, _Lists]] = WeakKeyDictionary()


def _current_lists(db: Connection) -> _Lists:
    version, kept = labels_version(db), _KEPT.get(db.engine)
    if not kept or kept[0] != version:
        kept = _KEPT[db.engine] = version, _Lists.load(db)
    return kept[1]


@dataclass(frozen=True)
class Labelling:
    votes: Mapping[bytes, int]
    names: Mapping[bytes, str]
    stops: Stops
    min_sources: int
    seeds: Mapping[bytes, frozenset[bytes]]  # each with the transactions that named it
    controls: list[bytes]
    never_refunded: Set[bytes]  # listed scams, and the signers of thefts who lost nothing by them
    nft_thieves: Set[bytes]
    ties: Ties

    @classmethod
    def load(cls, db: Connection, spec: GraphSpec) -> "Labelling":
        options, lists = spec.options, _current_lists(db)
        votes = dict(lists.votes)
        named = spec.named_seeds
        if named is None and options.source:
            named = tuple(consensus(db, options.min_sources, options.source))
        elif named is None:
            named = tuple(a for a, count in votes.items() if count >= options.min_sources)
        for address in marked(spec.marks, "innocent"):
            votes.pop(address, None)
        ended = marked(spec.marks, "stop", "innocent", "service")
        seeds = {
            seed: frozenset(tx_hash for tx_hash, thief in spec.thefts if thief == seed)
            for seed in sorted(set(named) - ended)
        }
        stops = Stops(lists.stops, options.stop_at, spec.marks, stored_chain(db))
        controls = [address for address in spec.controls if address not in votes]
        signers = {
            parse_address(theft.signer)
            for theft in spec.theft_records
            if theft.signer and theft.signer not in {victim.address for victim in theft.victims}
        }
        unrefunded = votes.keys() | signers
        with_nfts = {
            parse_address(thief.address)
            for theft in spec.theft_records
            for thief in theft.thieves
            if any(is_nft_text(each.asset) for each in thief.amounts)
        }
        given = stops, options.min_sources, seeds, controls, unrefunded, with_nfts & seeds.keys()
        return cls(votes, lists.names, *given, spec.ties)

    @property
    def starts(self) -> list[bytes]:
        """Where traced value first is on this chain."""
        return list(self.seeds) or [inflow.row.receiver for inflow in self.ties.inflows]

    def nodes(self, subgraph: Subgraph, incomplete: Container[bytes]) -> list[Node]:
        nodes = []
        for address, hop, role, stop in subgraph.places:
            votes = self.votes.get(address, 0)
            label = 1 if votes >= self.min_sources else 0 if role == "control" else None
            name, kind, owner, business = self.names.get(address), None, None, None
            if stop:
                kind, name, owner = stop.kind, stop.name or name, stop.owner or None
                business = stop.business or None
            if kind == "innocent":
                name = None
            cleared = subgraph.cleared.get(address)
            cleared = cleared if role == "relay" or cleared == "paid_out" else None
            nodes.append(
                Node(
                    address,
                    hop,
                    "payer" if cleared == "refunded" else role,
                    kind,
                    name,
                    owner,
                    label,
                    votes,
                    address not in incomplete,
                    address in subgraph.expanded,
                    None,
                    business,
                    cleared,
                )
            )
        return nodes
