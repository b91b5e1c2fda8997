"""Stores what a crawl came to, in one transaction."""

from collections.abc import Container, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

from msgspec.structs import replace
from sqlalchemy import Connection

from graphgen.crawl.crawler import Crawl
from graphgen.crawl.events import Known, quiet_through, record_events
from graphgen.crawl.labelling import Labelling
from graphgen.crawl.versions import Versions
from graphgen.query.cases.thefts import marked_thefts
from graphgen.query.outcomes.rows import outcome_rows, seed_outcomes_after
from graphgen.query.outcomes.summary import summarize
from graphgen.query.outcomes.totals import Totals
from graphgen.rules.subgraph import Subgraph
from graphgen.store.contents import Edge, append_edges, write_nodes
from graphgen.store.funding import UNTRACED, FundingWriter
from graphgen.store.graphs import remember_max_history, replace_contents, save_graph, tell_planner
from graphgen.store.outcomes import add_outcomes, clear_outcomes, take_outcomes
from graphgen.store.records import UNFINISHED, GraphSpec, Node, StoredGraph
from graphgen.store.summary_records import Checks, Summary
from graphgen.store.taints import pack
from ingest.address import parse_address
from ingest.transfer import Transfer


@dataclass(frozen=True)
class Saving:
    db: Connection
    spec: GraphSpec
    crawl: Crawl
    labelling: Labelling
    subgraph: Subgraph
    checks: Checks
    confirmed: Container[bytes] | None = None  # the holders whose balances were checked

    def replace(self, reasons: Mapping[bytes, str], *, is_cut: bool) -> StoredGraph:
        """`reasons` says why each incomplete address is so. `is_cut`: more calls would help."""
        db, versions = self.db, self._versions
        name = versions.name_for(self.spec, self.crawl.tip, is_whole=not reasons, is_cut=is_cut)
        before = None if name.endswith(UNFINISHED) else versions.graph
        known = Known.of(db, before, self.spec) if before else None
        nodes = self.labelling.nodes(self.subgraph, reasons)
        graph_id, removed = replace_contents(db, name, nodes, self._edges(0))
        clear_outcomes(db, graph_id)
        add_outcomes(db, graph_id, *outcome_rows(self.subgraph.endings, reasons))
        tell_planner(db, name, len(self.subgraph.edges))
        totals = Totals(db, graph_id)
        summary = _with_marks(self._summary(totals, reasons), self.confirmed)
        return self._conclude(totals, name, summary, known, nodes, removed, is_cut)

    def extend(self, graph: StoredGraph, read: Set[bytes], payees: Set[bytes]) -> StoredGraph:
        """Adds what new blocks change. `read` were traced again; `payees` have new outcomes."""
        db, subgraph = self.db, self.subgraph
        known, nodes = Known.of(db, graph, self.spec, read), self.labelling.nodes(subgraph, ())
        write_nodes(db, graph.id, nodes, keeps_others=True)
        append_edges(db, graph.id, self._edges(graph.summary.edges), graph.summary.edges)
        ended, of_seeds = take_outcomes(db, graph.id, payees)
        rows, gained = outcome_rows(subgraph.endings, ())
        lost = outcome_rows(ended, ())[1]
        add_outcomes(db, graph.id, rows, seed_outcomes_after(of_seeds, gained, lost))
        tell_planner(db, graph.name, graph.summary.edges + len(subgraph.edges))
        totals = Totals(db, graph.id)
        summary, old = self._summary(totals, {}), graph.summary
        borrowed = {(p.day, p.asset): p for p in (*old.borrowed_prices, *summary.borrowed_prices)}
        summary = replace(summary, borrowed_prices=sorted(borrowed.values()))
        if read.isdisjoint(self.labelling.seeds):
            summary = replace(summary, at_seeds=old.at_seeds, at_seeds_usd=old.at_seeds_usd)
        return self._conclude(totals, graph.name, summary, known, nodes, (), False)

    @cached_property
    def _versions(self) -> Versions:
        return Versions.of(self.db, self.spec.name)

    def _edges(self, first_position: int) -> Iterator[Edge]:
        subgraph, worth = self.subgraph, self.crawl.pricing.market.worth
        traced, passed, fresh = subgraph.traced.get, subgraph.passed.get, subgraph.fresh.get
        positions = dict(zip(subgraph.edges, count(first_position))) | dict(subgraph.earlier)
        grounds = FundingWriter(subgraph.grounds, positions).columns
        for edge in sorted(subgraph.earlier, key=positions.__getitem__):
            if traced(edge):  # the new ones may point at its list
                grounds(edge)
        deposits = {
            at.address
            for at in subgraph.places
            if at.role == "exit" and at.stop and at.stop.kind == "deposit"
        }
        for edge in subgraph.edges:
            units = traced(edge, 0)
            yield (
                edge,
                units,
                worth(edge),
                worth(edge, units),
                pack(passed(edge)),
                *(grounds(edge) if units else UNTRACED),
                fresh(edge),
                edge.sender in deposits,
            )

    def _summary(self, totals: Totals, reasons: Mapping[bytes, str]) -> Summary:
        scope, market = self.crawl.scope, self.crawl.pricing.market
        summary = summarize(totals, self.spec, scope, market, self.subgraph, reasons)
        priced = chain(self.subgraph.edges, (row for _, row, _ in self.subgraph.at_seeds))
        borrowed = sorted(self.crawl.pricing.borrowed(self.db, priced))
        thefts = marked_thefts(self.spec)
        return replace(summary, checks=self.checks, borrowed_prices=borrowed, thefts=thefts)

    def _conclude(
        self,
        totals: Totals,
        name: str,
        summary: Summary,
        known: Known | None,
        nodes: Sequence[Node],
        removed: Sequence[Transfer],
        is_cut: bool,
    ) -> StoredGraph:
        db, spec, crawl, versions = self.db, self.spec, self.crawl, self._versions
        quiet = quiet_through(known, spec, self.labelling.seeds.keys(), crawl.tip)
        graph = save_graph(
            db, totals.graph_id, name, spec, crawl.scope, crawl.tip, summary, totals.assets, quiet
        )
        if known:
            record_events(db, known, graph, nodes, removed, quiet)
        versions.settle(db, graph, is_cut=is_cut)
        remember_max_history(db, name, crawl.limits.max_history)
        return graph


def _with_marks(summary: Summary, confirmed: Container[bytes] | None) -> Summary:
    if confirmed is None:
        return summary
    held, at_seeds = (
        [replace(one, checked=parse_address(one.address) in confirmed) for one in holders]
        for holders in (summary.held, summary.at_seeds)
    )
    return replace(summary, held=held, at_seeds=at_seeds)
