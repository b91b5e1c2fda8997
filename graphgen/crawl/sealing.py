"""Seals a whole graph, and brings a sealed one up to date without tracing all of it again."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.crawl.crawler import Crawl
from graphgen.crawl.extending import Extension
from graphgen.crawl.labelling import Labelling
from graphgen.crawl.versions import Versions
from graphgen.query.outcomes.summary import label_sources
from graphgen.rules.flow.continuation import can_continue
from graphgen.store.contents import nodes_by_address
from graphgen.store.graphs import expanded_addresses, move_end, require_graph
from graphgen.store.records import StoredGraph
from graphgen.store.seals import (
    Seal,
    among_nodes,
    digest_of_blocks,
    digests_beyond,
    hold_writes,
    load_seal,
    rests_on_doubt,
    set_seal,
    touched_after,
)
from ingest.address import parse_address
from ingest.kinds import NFT_KINDS
from ingest.store.coverage import EVERYONE, find_gaps
from ingest.transfer import MAX_BLOCK, Kind
from ingest.version import VERSION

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
            through = min(graph.tip.final, graph.last_block)
            seal = seal._replace(through=through, sealed_at=datetime.now(UTC))
            set_seal(db, self.name, seal._replace(digest=self._digest(db, graph, seal)))

    async def advance(self, versions: Versions, on_step: Callable[[], None]) -> StoredGraph | None:
        """Brings the graph to the new end block. None if it must be built instead."""
        graph, crawl = versions.graph, self.crawl
        if not graph or not graph.complete:
            return None
        if crawl.source and graph.tip.hash and await crawl.source.pin(graph.tip) != graph.tip:
            return None
        for _ in range(2):  # what the first try fetches is a write like any other
            with crawl.store.transaction() as db:
                if not self._is_intact(db, graph):
                    return None
                touched = nodes_by_address(db, graph.id, touched_after(db, graph, crawl.scope.last))
                if not touched:
                    return self._move_end(db, graph, versions)
                if versions.drafts or not can_continue(graph.spec.options):
                    return None
                written = self._written(db)
            extension = await Extension.trace(graph, crawl, self.labelling, touched, on_step)
            if not extension:
                return None
            with crawl.store.transaction() as db:
                if written and self._written(db) == written:
                    self.seal(db, extension.save(db))
                    return require_graph(db, self.name)
        return None

    def _is_intact(self, db: Connection, graph: StoredGraph) -> bool:
        """Whether all that it was made from is as it was, and the new blocks are read."""
        scope = self.crawl.scope
        seal = load_seal(db, self.name) if hold_writes(db) else None
        if not seal or datetime.now(UTC) - seal.made_at > _LASTS:
            return False
        is_further = scope.first == graph.first_block and scope.last >= graph.last_block
        if not is_further or self.asks_prices > seal.asked_prices:
            return False
        return self._digest(db, graph, seal) == seal.digest and self._is_read(db, graph)

    def _written(self, db: Connection) -> str | None:
        """Changes with any write to the transfers. None if the seal is broken, or may soon be."""
        seal = load_seal(db, self.name) if hold_writes(db) else None
        return seal and digest_of_blocks(db, seal.through + 1, self.crawl.scope.last)

    def _move_end(self, db: Connection, graph: StoredGraph, versions: Versions) -> StoredGraph:
        summary = replace(graph.summary, label_sources=label_sources(db))
        move_end(db, graph.id, self.crawl.scope, self.crawl.tip, summary)
        versions.settle(db, require_graph(db, self.name), is_cut=False)
        moved = require_graph(db, self.name)  # settling may have changed where it resumes
        self.seal(db, moved)
        return moved

    def _is_read(self, db: Connection, graph: StoredGraph) -> bool:
        """`value` may have had no need of the older blocks of some kinds."""
        scope, tip_hash = self.crawl.scope, self.crawl.tip.hash or None
        for kind in scope.options.all_kinds:
            is_spared = scope.options.strategy == "value" and kind != Kind.NORMAL
            first = max(graph.tip.final + 1, scope.first) if is_spared else scope.first
            blocks = [kind], first, scope.last, tip_hash
            if find_gaps(db, [EVERYONE], *blocks) and find_gaps(
                db, self._read_for(db, graph, kind), *blocks
            ):
                return False
        return not rests_on_doubt(db, graph.id)

    def _read_for(self, db: Connection, graph: StoredGraph, kind: Kind) -> list[bytes]:
        """NFTs that were never needed come to matter only by a row of some other history."""
        addresses, first = expanded_addresses(db, graph), graph.first_block
        spared = find_gaps(db, addresses, [kind], first, first, None) if kind in NFT_KINDS else {}
        return [address for address in addresses if address not in spared]

    def _digest(self, db: Connection, graph: StoredGraph, seal: Seal) -> bytes:
        labelling = self.labelling
        votes, names = labelling.votes, labelling.names
        labelled = among_nodes(db, graph.id, votes.keys() | names.keys())
        shown = (parse_address(token.address) for token in graph.summary.unfollowed_tokens)
        # A least value is in whole units, so then any token's decimals may count.
        tokens = {*graph.assets, *shown} if graph.spec.options.min_value == "0" else None
        made_from = (
            VERSION,
            digests_beyond(db, graph, seal, tokens),
            [(address, votes.get(address), names.get(address)) for address in labelled],
            [sorted(labelling.seeds), labelling.controls, labelling.stops.contents()],
            sorted(self.crawl.pricing.market.listed),
            msgspec.json.encode([labelling.ties.inflows, labelling.ties.diverted]),
        )
        return sha256(msgspec.msgpack.encode(made_from)).digest()
