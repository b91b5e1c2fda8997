"""Moves a whole graph's end block without tracing it again, if nothing that it rests on is new."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from importlib.metadata import version

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.build.crawler import Crawl
from graphgen.build.labelling import Labelling
from graphgen.build.versions import Versions
from graphgen.query.summary import label_sources
from graphgen.store.graphs import move_end, require_graph
from graphgen.store.records import StoredGraph
from graphgen.store.schema import graph_nodes
from graphgen.store.seals import Seal, digest_rows, doubted_addresses, load_seal, save_seal
from ingest.store.coverage import find_gaps
from ingest.store.database import driver
from ingest.transfer import Kind

_LASTS = timedelta(days=7)  # a price that was missing is asked for again after that long
_NODES = f"SELECT address, expanded, stop = 'hub' FROM {graph_nodes.name} WHERE graph_id = %s"


@dataclass(frozen=True)
class Sealing:
    """For one build."""

    crawl: Crawl
    labelling: Labelling
    asks_prices: bool
    begun: str  # a moment in writing

    def seal(self, db: Connection, graph: StoredGraph, stops: Collection[bytes]) -> None:
        """Not if a row was written while it was built: the build may not have seen that one."""
        digest, _ = self._digest(db, graph, stops, graph.last_block)
        if digest:
            now = datetime.now(UTC)
            save_seal(db, graph.id, Seal(digest, now, graph.last_block, self.asks_prices, [*stops]))

    def move_end(self, db: Connection, versions: Versions) -> StoredGraph | None:
        """None if the graph must be built. The caller knows its end block to be on the chain."""
        graph, scope, tip = versions.graph, self.crawl.scope, self.crawl.tip
        seal = load_seal(db, graph.id) if graph and graph.complete else None
        if not graph or not seal or datetime.now(UTC) - seal.made_at > _LASTS:
            return None
        is_further = scope.first == graph.first_block and scope.last >= graph.last_block
        if not is_further or self.asks_prices > seal.asked_prices:
            return None
        digest, read = self._digest(db, graph, seal.stops, seal.last_block)
        if digest != seal.digest or not self._is_read(db, graph, read):
            return None
        move_end(db, graph.id, scope, tip, replace(graph.summary, label_sources=label_sources(db)))
        versions.settle(db, require_graph(db, graph.name), is_cut=False)
        return require_graph(db, graph.name)

    def _is_read(self, db: Connection, graph: StoredGraph, read: list[bytes]) -> bool:
        """`value` may have had no need of the older blocks of some kinds."""
        scope, tip = self.crawl.scope, self.crawl.tip
        for kind in scope.options.transfer_kinds:
            is_spared = scope.options.strategy == "value" and kind != Kind.NORMAL
            first = max(graph.tip.final + 1, scope.first) if is_spared else scope.first
            if find_gaps(db, read, [kind], first, scope.last, tip.hash or None):
                return False
        return doubted_addresses(db).isdisjoint(read)

    def _digest(
        self, db: Connection, graph: StoredGraph, stops: Collection[bytes], stops_through: int
    ) -> tuple[bytes | None, list[bytes]]:
        """Also gives the addresses that were read. No later row can make a hub less of one."""
        nodes = driver(db).execute(_NODES, [graph.id], binary=True).fetchall()
        read = [address for address, is_expanded, _ in nodes if is_expanded]
        hubs = [address for address, _, is_hub in nodes if is_hub]
        last, labelling = self.crawl.scope.last, self.labelling
        rows = digest_rows(db, read, last, [*hubs, *stops], stops_through, self.begun)
        votes, names = labelling.votes, labelling.names
        labelled = sorted(a for a, _, _ in nodes if a in votes or a in names)
        made_from = (
            version("scamgraph"),
            rows.by_asset,
            [(address, votes.get(address), names.get(address)) for address in labelled],
            [sorted(labelling.seeds), labelling.controls, labelling.stops.contents()],
            sorted(self.crawl.pricing.market.listed),
        )
        return None if rows.has_newer else sha256(msgspec.msgpack.encode(made_from)).digest(), read
