"""Moves a whole graph's end block without tracing it again, if nothing that it rests on is new."""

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
from graphgen.store.graphs import expanded_addresses, move_end, require_graph
from graphgen.store.records import StoredGraph
from graphgen.store.seals import (
    Seal,
    among_nodes,
    digests_beyond,
    hold_writes,
    load_seal,
    rests_on_doubt,
    set_seal,
)
from ingest.store.coverage import EVERYONE, find_gaps
from ingest.transfer import MAX_BLOCK, Kind

_LASTS = timedelta(days=7)  # a price that was missing is asked for again after that long


@dataclass(frozen=True)
class Sealing:
    """For one build."""

    name: str
    crawl: Crawl
    labelling: Labelling
    asks_prices: bool

    def begin(self, db: Connection, *, can_seal: bool) -> None:
        """Any row that is written from here on breaks it, since the build may not see that one."""
        blank = Seal(MAX_BLOCK, datetime.now(UTC), self.crawl.scope.last, self.asks_prices)
        set_seal(db, self.name, blank if can_seal and hold_writes(db) else None)

    def seal(self, db: Connection, graph: StoredGraph) -> None:
        if hold_writes(db) and (seal := load_seal(db, self.name)):
            seal = seal._replace(through=min(graph.tip.final, graph.last_block))
            set_seal(db, self.name, seal._replace(digest=self._digest(db, graph, seal)))

    def move_end(self, db: Connection, versions: Versions) -> StoredGraph | None:
        """None if the graph must be built. The caller knows its end block to be on the chain."""
        graph, scope, tip = versions.graph, self.crawl.scope, self.crawl.tip
        seal = load_seal(db, self.name) if hold_writes(db) else None
        if not (graph and graph.complete and seal) or datetime.now(UTC) - seal.made_at > _LASTS:
            return None
        is_further = scope.first == graph.first_block and scope.last >= graph.last_block
        if not is_further or self.asks_prices > seal.asked_prices:
            return None
        if self._digest(db, graph, seal) != seal.digest or not self._is_read(db, graph):
            return None
        move_end(db, graph.id, scope, tip, replace(graph.summary, label_sources=label_sources(db)))
        versions.settle(db, require_graph(db, self.name), is_cut=False)
        moved = require_graph(db, self.name)  # settling may have changed where it resumes
        self.seal(db, moved)
        return moved

    def _is_read(self, db: Connection, graph: StoredGraph) -> bool:
        """`value` may have had no need of the older blocks of some kinds."""
        scope, tip_hash = self.crawl.scope, self.crawl.tip.hash or None
        for kind in scope.options.transfer_kinds:
            is_spared = scope.options.strategy == "value" and kind != Kind.NORMAL
            first = max(graph.tip.final + 1, scope.first) if is_spared else scope.first
            blocks = [kind], first, scope.last, tip_hash
            if find_gaps(db, [EVERYONE], *blocks) and find_gaps(
                db, expanded_addresses(db, graph), *blocks
            ):
                return False
        return not rests_on_doubt(db, graph.id)

    def _digest(self, db: Connection, graph: StoredGraph, seal: Seal) -> bytes:
        labelling = self.labelling
        votes, names = labelling.votes, labelling.names
        labelled = among_nodes(db, graph.id, votes.keys() | names.keys())
        made_from = (
            version("scamgraph"),
            digests_beyond(db, graph.id, seal, self.crawl.scope.last),
            [(address, votes.get(address), names.get(address)) for address in labelled],
            [sorted(labelling.seeds), labelling.controls, labelling.stops.contents()],
            sorted(self.crawl.pricing.market.listed),
        )
        return sha256(msgspec.msgpack.encode(made_from)).digest()
