"""Turns a finished expansion into nodes and traced edges."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from graphgen.rules.expansion import Expansion
from graphgen.rules.stops import Stops
from graphgen.rules.taint import Taint
from graphgen.store.records import GraphSpec, Node
from ingest.labels.consensus import consensus, load_names
from ingest.labels.stops import load_stops
from ingest.transfer import Transfer


@dataclass(frozen=True)
class Labelling:
    """The labels as they stood when a crawl began."""

    votes: Mapping[bytes, int]
    names: Mapping[bytes, str]
    stops: Stops
    min_sources: int

    @classmethod
    def load(cls, db: Connection, spec: GraphSpec) -> "Labelling":
        votes = {address: len(sources) for address, sources in consensus(db, 1).items()}
        stops = Stops(load_stops(db), spec.options.stop_at)
        return cls(votes, load_names(db), stops, spec.options.min_sources)

    def expansion(self, spec: GraphSpec) -> Expansion:
        seeds = spec.named_seeds
        if seeds is None:
            seeds = tuple(a for a, votes in self.votes.items() if votes >= self.min_sources)
        controls = [address for address in spec.controls if address not in self.votes]
        return Expansion(spec.options, seeds, self.stops, controls)


def trace_edges(expansion: Expansion) -> Iterator[tuple[Transfer, int]]:
    carries, controls = expansion.carries, expansion.controls
    holders = expansion.histories.keys() - {a for a in controls if expansion.hop(a) is None}
    for edge in Taint(expansion.seeds, holders, carries).trace(expansion.transfers()):
        transfer = edge[0]
        if carries(transfer) or transfer.sender in controls or transfer.receiver in controls:
            yield edge


def describe_nodes(
    expansion: Expansion,
    labelling: Labelling,
    incomplete: Container[bytes],
) -> list[Node]:
    nodes = []
    for address, hop, role, stop in expansion.places():
        votes = labelling.votes.get(address, 0)
        label = 1 if votes >= labelling.min_sources else 0 if role == "control" else None
        name = labelling.names.get(address)
        kind, owner = None, None
        if stop:
            kind, name, owner = stop.kind, stop.name or name, stop.owner or None
        is_whole, is_expanded = address not in incomplete, address in expansion.histories
        nodes.append(
            Node(address, hop, role, kind, name, owner, label, votes, is_whole, is_expanded)
        )
    return nodes
