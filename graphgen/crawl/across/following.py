"""Builds a case's graphs, each from what the others send it, until none of them changes."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Literal

from msgspec.structs import replace

from graphgen.crawl.across.describing import describe_case
from graphgen.crawl.across.searching import Entries, Key, Searching
from graphgen.crawl.across.site import OtherChains, Site
from graphgen.crawl.across.sites import Sites
from graphgen.crawl.builder import Builder
from graphgen.crawl.rebuilding import rebuild
from graphgen.crawl.refresh import refresh_graphs
from graphgen.query.outcomes.departures import (
    BridgeEntry,
    TracedEdge,
    bridge_entries,
    edges_of_transactions,
    into_bridges,
    into_swappers,
)
from graphgen.rules.options import GraphOptions
from graphgen.rules.ordering import identity
from graphgen.rules.policy import POLICY
from graphgen.rules.ties import Inflow, Sequel, Ties
from graphgen.store.case_records import ArrivalSearch, Case, CasePart
from graphgen.store.cases import find_part, part_name, save_case
from graphgen.store.events import list_events, mark_told, take_over
from graphgen.store.graphs import remove_graph, require_graph
from graphgen.store.records import GraphSpec, StoredGraph
from graphgen.store.steering import save_steering
from graphgen.store.summary_records import Problem
from ingest.chains import chain_with_id
from ingest.errors import ProviderError

_MOST_ROUNDS = 50  # each takes the money over one more bridge; a later run goes on from there
_NOT_BUILT = "What crosses to or from the graph has changed, and it has not been built since."
_UNSETTLED = "The money has crossed more bridges in a row than one run follows."

# What has just happened to the case's first graph. What an `edit` brings in is no news.
Cause = Literal["first crawl", "crawl", "refresh", "edit"]


async def follow_case(
    builder: Builder, others: OtherChains, name: str, cause: Cause
) -> StoredGraph:
    """The caller holds the lock of the case's first graph, which stands for all of them."""
    with builder.store.transaction() as db:
        home = require_graph(db, name)
    sites = Sites(builder, others, home, advances=cause != "edit")
    return await _Following(sites, home, cause).run()


class _Following:
    def __init__(self, sites: Sites, home: StoredGraph, cause: Cause) -> None:
        self._sites, self._cause, self._home_id = sites, cause, sites.home.chain.id
        self._graphs = {self._home_id: home}
        self._built = {self._home_id: home.spec}  # in this run, whatever came of it
        self._earlier: dict[Key, ArrivalSearch] = {}

    @property
    def _home(self) -> StoredGraph:
        return self._graphs[self._home_id]

    async def run(self) -> StoredGraph:
        for part in self._home.case.parts:
            with self._sites.noting_failure(chain := chain_with_id(part.chain_id)):
                if site := await self._sites.open(chain):
                    await self._take_up(site)
        self._remember(self._home_id)
        for _ in range(_MOST_ROUNDS):
            entries = await self._entries()
            links = [
                self._as_stored(s) for link in self._home.spec.ties.links for s in link.sequels
            ]
            searching = Searching(self._sites, entries, self._earlier, links)
            await searching.follow(self._graphs)
            self._earlier |= searching.found
            found = (sequel for search in searching.found.values() for sequel in search.sequels)
            carried = self._departed([*links, *found])
            if not await self._build_all(carried):
                break
        else:
            self._sites.note(self._sites.home.chain, Problem(_UNSETTLED, 0, []))
        await searching.look_for_leads()
        self._drop_idle_parts()
        return self._save(entries, searching, carried)

    async def _take_up(self, site: Site) -> None:
        """A graph that the case has already."""
        if part := find_part(self._sites.home.builder.store, self._home.name, site.chain):
            self._graphs[site.chain.id] = part
            self._remember(site.chain.id)
            if self._cause == "refresh" and part.spec.options == await self._options(site, part):
                await self._sites.others.ready(site.chain)
                (refreshed,) = await refresh_graphs(site.builder, [part])
                self._lift_limit()
                self._settle(site, part.spec, refreshed.problems)
                site.tip = refreshed.graph.tip

    def _remember(self, chain_id: int) -> None:
        """Other providers may find what the last ones could not."""
        is_same = self._sites.others.fingerprint in (None, self._home.case.providers)
        if not self._sites.home.builder.limits.refetch:
            for search in self._graphs[chain_id].case.searches:
                kept = search if is_same or search.sequels else replace(search, done=())
                self._earlier[chain_id, identity(search.departure)] = kept

    def _as_stored(self, sequel: Sequel) -> Sequel:
        """Another provider may since have given the same transfer with other details."""
        if sequel.to_chain not in self._graphs:
            return sequel
        row = sequel.arrival
        paid = self._sites[sequel.to_chain].stored_receipts([row.receiver], (row.timestamp,) * 2)
        same = (one for one in paid[row.receiver] if identity(one) == identity(row))
        return replace(sequel, arrival=next(same, row))

    def _lift_limit(self) -> None:
        """A refresh leaves the last graph's share of the calls in force."""
        if source := self._sites.home.builder.source:
            source.limit_calls(self._sites.home.builder.limits.max_calls)

    async def _entries(self) -> Entries:
        """Reads their receipts even if they are not followed, as those name the recipients."""
        follows, entries = self._home.spec.options.follows_bridges, dict[Key, BridgeEntry]()
        self._lift_limit()
        for chain_id, graph in sorted(self._graphs.items()):
            site = self._sites[chain_id]
            with site.builder.store.transaction() as db:
                edges = sorted(into_bridges(db, graph), key=lambda edge: -(edge.traced_usd or 0))
            with self._sites.noting_failure(site.chain) if follows else suppress(ProviderError):
                await site.read_receipts([edge.row for edge in edges if not edge.row.memo])
            with site.builder.store.transaction() as db:
                swaps = (BridgeEntry(edge, [], None) for edge in into_swappers(db, graph))
                for entry in (*bridge_entries(db, graph), *swaps) if follows else ():
                    entries[chain_id, identity(entry.edge.row)] = entry
        return entries

    def _departed(self, sequels: list[Sequel]) -> list[tuple[Sequel, TracedEdge]]:
        """Each with its departure, but for those that are traced no more."""
        edges: dict[Key, TracedEdge] = {}
        if not self._home.spec.options.can_go_across:
            return []
        for chain_id, graph in self._graphs.items():
            rows = [sequel.departure for sequel in sequels if sequel.from_chain == chain_id]
            with self._sites[chain_id].builder.store.transaction() as db:
                edges |= {
                    (chain_id, identity(e.row)): e for e in edges_of_transactions(db, graph, rows)
                }
        keys = ((sequel, (sequel.from_chain, identity(sequel.departure))) for sequel in sequels)
        return [(sequel, edges[key]) for sequel, key in keys if key in edges]

    async def _build_all(self, carried: Iterable[tuple[Sequel, TracedEdge]]) -> bool:
        """Says whether any graph was built."""
        inflows: defaultdict[int, list[Inflow]] = defaultdict(list)
        diverted: defaultdict[int, list[Sequel]] = defaultdict(list)
        for sequel, edge in sorted(carried, key=lambda one: (one[0].from_chain, one[1].position)):
            if sequel.is_local or edge.stop != "bridge":
                diverted[sequel.from_chain].append(sequel)
            if edge.taint and not sequel.is_local:
                inflows[sequel.to_chain].append(Inflow.of(sequel, edge.taint, edge.hop))
        has_built = False
        for chain_id in sorted({*self._graphs, *inflows}):
            ties = Ties(self._home_id, (), tuple(inflows[chain_id]), tuple(diverted[chain_id]))
            with self._sites.noting_failure(chain := chain_with_id(chain_id)):
                if site := await self._sites.open(chain):
                    spec = await self._spec(site, ties)
                    if self._is_due(site, spec):
                        self._built[chain_id], has_built = spec, True
                        await self._build(site, spec)
        return has_built

    async def _spec(self, site: Site, ties: Ties) -> GraphSpec:
        home = self._home.spec
        if site is self._sites.home:
            return replace(home, ties=replace(ties, home=None, links=home.ties.links))
        name, stored = part_name(home.name, self._sites.home.chain), self._graphs.get(site.chain.id)
        return GraphSpec(
            name, await self._options(site, stored, ties), (), marks=home.marks, ties=ties
        )

    async def _options(
        self, site: Site, stored: StoredGraph | None, ties: Ties | None = None
    ) -> GraphOptions:
        """With no index of addresses, only the blocks from the first arrival on are read."""
        since = stored.spec.options.since if stored else None
        if ties and ties.inflows and not await site.has_index():
            first = min(inflow.sequel.departure.timestamp for inflow in ties.inflows)
            since = datetime.fromtimestamp(first - POLICY.clock_seconds, UTC)
        return site.options.model_copy(update={"since": since})

    def _is_due(self, site: Site, spec: GraphSpec) -> bool:
        chain_id = site.chain.id
        if chain_id in self._built:
            return spec != self._built[chain_id]
        stored = self._graphs.get(chain_id)
        is_same = stored and (stored.spec, stored.tip.hash) == (spec, site.tip.hash)
        return not (stored and is_same and stored.complete and self._cause == "edit")

    async def _build(self, site: Site, spec: GraphSpec) -> None:
        chain_id, builder = site.chain.id, site.builder
        if site is not self._sites.home:
            await self._sites.others.ready(site.chain)
        stored = self._graphs.get(chain_id) or await self._begin_part(site, spec)
        if (stored.spec.marks, stored.spec.ties) != (spec.marks, spec.ties):
            is_news = self._cause in ("crawl", "refresh")
            with builder.store.transaction() as db:
                save_steering(db, stored, spec, Problem(_NOT_BUILT, 0, []), is_news=is_news)
        built = await rebuild(builder, spec, site.tip)
        self._settle(site, spec, built.summary.problems if built.is_draft else ())

    async def _begin_part(self, site: Site, spec: GraphSpec) -> StoredGraph:
        """Empty, so that all that arrives is a change, which may be news."""
        store, chain = self._sites.home.builder.store, site.chain
        empty = replace(spec, ties=Ties(self._home_id))
        part = find_part(store, self._home.name, chain) or await site.builder.build(empty, site.tip)
        self._graphs[chain.id] = part
        with store.transaction() as db:
            save_case(
                db, self._home.name, replace(self._home.case, parts=self._parts()), is_due=True
            )
        return part

    def _settle(self, site: Site, spec: GraphSpec, problems: Iterable[Problem]) -> None:
        """Reads the graph back, and passes its events on to the case."""
        with site.builder.store.transaction() as db:
            self._graphs[site.chain.id] = require_graph(db, spec.name)
            self._built[site.chain.id] = spec
            events = [] if site is self._sites.home else list_events(db, spec.name, untold=True)
        for problem in problems:
            self._sites.note(site.chain, problem)
        if events:
            with self._sites.home.builder.store.transaction() as db:
                take_over(db, self._home.id, site.chain.name, events)
            with site.builder.store.transaction() as db:
                mark_told(db, [event.id for event in events])

    def _drop_idle_parts(self) -> None:
        for chain_id, graph in list(self._graphs.items()):
            if chain_id != self._home_id and not graph.spec.ties.inflows and graph.complete:
                with self._sites[chain_id].builder.store.transaction() as db:
                    remove_graph(db, self._graphs.pop(chain_id))

    def _parts(self) -> list[CasePart]:
        others = sorted(self._graphs.keys() - {self._home_id})
        return [self._graphs[chain_id].as_part(chain_id) for chain_id in others]

    def _save(
        self, entries: Entries, searching: Searching, carried: list[tuple[Sequel, TracedEdge]]
    ) -> StoredGraph:
        sites, searches = self._sites, defaultdict[int, list[ArrivalSearch]](list)
        for key in entries:
            searches[key[0]] += filter(None, [searching.found.get(key)])
        for chain_id in sorted(self._graphs.keys() - {self._home_id}):
            site, part = sites[chain_id], self._graphs[chain_id]
            for problem in part.summary.problems:
                sites.note(site.chain, problem)
            with site.builder.store.transaction() as db:
                save_case(db, part.name, Case(searches[chain_id]))
        case = describe_case(sites, self._graphs, entries, searching.found, carried)
        asked = (sites.others.fingerprint or self._home.case.providers) if entries else None
        case = replace(case, searches=searches[self._home_id], providers=asked)
        if case == self._home.case and not self._home.is_case_due:
            return self._home
        with sites.home.builder.store.transaction() as db:
            save_case(db, self._home.name, case)
            return require_graph(db, self._home.name)
