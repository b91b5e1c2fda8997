"""Finds out what became of every departure in a case's graphs."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

from msgspec.structs import replace

from graphgen.crawl.across.arrivals import (
    Claimed,
    Departing,
    find_arrivals,
    find_candidates,
    find_refunds,
)
from graphgen.crawl.across.site import Site, UnreadError
from graphgen.crawl.across.sites import Sites
from graphgen.query.outcomes.departures import BridgeEntry
from graphgen.rules.grounds import Rule
from graphgen.rules.ordering import identity
from graphgen.rules.ties import Sequel
from graphgen.store.case_records import ArrivalSearch
from graphgen.store.records import StoredGraph
from ingest.address import parse_address
from ingest.chains import NAMED_CHAINS, chain_with_id
from ingest.errors import ProviderError

_MOST_SENDERS = 25  # whose other chains are read for leads, at three calls a chain
_NAMED = [chain.id for chain in NAMED_CHAINS]

Key = tuple[int, object]  # a transfer's chain and identity
Entries = Mapping[Key, BridgeEntry]
_Find = Callable[[Site, bytes, Sequence[Departing], Claimed], Awaitable[list[ArrivalSearch]]]
_Groups = dict[int, dict[bytes, list[Key]]]  # by the chain and the address at which to look


class Searching:
    """One pass. What is settled is not looked for again, which saves a refresh its calls."""

    def __init__(
        self,
        sites: Sites,
        entries: Entries,
        earlier: Mapping[Key, ArrivalSearch],
        linked: Iterable[Sequel],
    ) -> None:
        self._sites, self._earlier = sites, earlier
        self._claimed: Claimed = set()
        self._entries = dict(entries)
        for sequel in linked:
            self._entries.pop((sequel.from_chain, identity(sequel.departure)), None)
            self._claim([sequel])
        self.found: dict[Key, ArrivalSearch] = {}

    async def follow(self, graphs: Mapping[int, StoredGraph]) -> None:
        groups: _Groups = defaultdict(lambda: defaultdict(list))
        for chain_id, graph in graphs.items():
            self._sites[chain_id].graph = graph
            self._forget_own_payments(self._sites[chain_id])
        for key, entry in self._entries.items():
            departure = entry.departure
            if departure and departure.chain_id and departure.recipient and not entry.is_minted:
                chain_id = self._sites.chain_of(departure.chain_id).id
                earlier = self._earlier.get(key)
                is_sound = chain_id not in graphs or graphs[chain_id].complete
                if earlier and chain_id in earlier.done and is_sound:
                    self._keep(key, replace(earlier, sequels=_across(earlier)))
                else:
                    groups[chain_id][parse_address(departure.recipient)].append(key)
        await self._look(groups, find_arrivals)
        for chain_id in graphs:
            await self._look_for_refunds(self._sites[chain_id])

    async def look_for_leads(self) -> None:
        """For the largest senders whose bridge or swapper names no recipient."""
        groups: _Groups = defaultdict(lambda: defaultdict(list))
        for key in self._unnamed():
            (edge, _, departure), earlier = self._entries[key], self._earlier.get(key)
            named = departure.chain_id if departure else None
            chains = [self._sites.chain_of(c) for c in ([named] if named else _NAMED)]
            if earlier:
                kept = tuple(one for one in earlier.candidates if one.chain_id in earlier.done)
                self.found[key] = ArrivalSearch(edge.row, (), kept, earlier.done)
            for chain in chains:
                if chain.id != key[0] and not (earlier and chain.id in earlier.done):
                    groups[chain.id][edge.row.sender].append(key)
        await self._look(groups, find_candidates)
        # A mere lead is not worth a call at each refresh, to be refused the same chain again.
        for chain_id in (
            filter(self._sites.is_closed, groups) if self._sites.others.fingerprint else ()
        ):
            for key in (key for keys in groups[chain_id].values() for key in keys):
                self._keep(key, ArrivalSearch(self._entries[key].edge.row, done=(chain_id,)))

    def _forget_own_payments(self, site: Site) -> None:
        """Only the chain's graph shows them, and that may be younger than the search."""
        guessed = {
            key: [one.row for one in search.candidates if one.chain_id == site.chain.id]
            + [
                one.arrival
                for one in search.sequels
                if (one.to_chain, one.rule) == (site.chain.id, Rule.MATCHED_CROSSING)
            ]
            for key, search in self._earlier.items()
        }
        own = site.paid_by_trail([row for rows in guessed.values() for row in rows])
        self._earlier = {k: s for k, s in self._earlier.items() if own.isdisjoint(guessed[k])}

    def _unnamed(self) -> list[Key]:
        least, sums, keys = self._sites.home.options.min_traced, dict[bytes, float](), []
        for key, (edge, _, departure) in self._entries.items():
            is_named = departure and (departure.recipient or not departure.chain_id)
            if not is_named and not self._has_gone_on(key) and (edge.traced_usd or least) >= least:
                sums[edge.row.sender] = sums.get(edge.row.sender, 0) + (edge.traced_usd or 0)
                keys.append(key)
        largest = set(sorted(sums, key=lambda sender: -sums[sender])[:_MOST_SENDERS])
        return [key for key in keys if self._entries[key].edge.row.sender in largest]

    async def _look(self, groups: _Groups, find: _Find) -> None:
        for chain_id, by_address in sorted(groups.items()):
            chain, site = chain_with_id(chain_id), None
            with self._sites.noting_failure(chain):
                site = await self._sites.open(chain)
            if site is None:
                self._keep_earlier((key for keys in by_address.values() for key in keys), chain_id)
                continue
            due, source = iter(by_address.items()), site.builder.source
            readers = source.capacity // len(site.kinds) + 1 if source else 1
            await asyncio.gather(*(self._work_through(site, due, find) for _ in range(readers)))

    async def _work_through(
        self, site: Site, due: Iterable[tuple[bytes, list[Key]]], find: _Find
    ) -> None:
        for address, keys in due:
            await self._look_at(site, address, keys, find)

    async def _look_at(self, site: Site, address: bytes, keys: list[Key], find: _Find) -> None:
        with self._sites.noting_failure(site.chain):
            try:
                searches = await find(site, address, await self._departing(keys), self._claimed)
            except ProviderError as error:
                self._keep_earlier(keys, site.chain.id)
                # Offline, the store may well lack a history that only showed that nothing came.
                is_known = find is find_candidates or all(key in self._earlier for key in keys)
                if isinstance(error, UnreadError) and is_known:
                    return
                raise
            for key, search in zip(keys, searches, strict=True):
                self._keep(key, search)

    async def _departing(self, keys: list[Key]) -> list[Departing]:
        rows = {key: self._entries[key].edge.row for key in keys}
        valued = {
            chain_id: await self._sites[chain_id].valued(
                [rows[k] for k in keys if k[0] == chain_id]
            )
            for chain_id in {chain_id for chain_id, _ in keys}
        }
        return [Departing(self._entries[key], valued[key[0]][rows[key]]) for key in keys]

    async def _look_for_refunds(self, site: Site) -> None:
        unpaid = [
            entry
            for key, entry in self._entries.items()
            if key[0] == site.chain.id and entry.edge.bridge and not self._has_gone_on(key)
        ]
        with self._sites.noting_failure(site.chain):
            for search in await find_refunds(site, unpaid, self._claimed) if unpaid else ():
                key = site.chain.id, identity(search.departure)
                done = self.found[key].done if key in self.found else ()
                self.found[key] = ArrivalSearch(search.departure, search.sequels, (), done)

    def _has_gone_on(self, key: Key) -> bool:
        return key in self.found and bool(self.found[key].sequels)

    def _keep_earlier(self, keys: Iterable[Key], chain_id: int) -> None:
        for key in keys:
            if earlier := self._earlier.get(key):
                candidates = tuple(one for one in earlier.candidates if one.chain_id == chain_id)
                self._keep(key, ArrivalSearch(earlier.departure, _across(earlier), candidates))

    def _keep(self, key: Key, search: ArrivalSearch) -> None:
        self._claim(search.sequels)
        if known := self.found.get(key):
            candidates = tuple(dict.fromkeys((*known.candidates, *search.candidates)))
            done = tuple(sorted({*known.done, *search.done}))
            search = ArrivalSearch(search.departure, search.sequels, candidates, done)
        self.found[key] = search

    def _claim(self, sequels: Iterable[Sequel]) -> None:
        self._claimed.update((sequel.to_chain, identity(sequel.arrival)) for sequel in sequels)


def _across(search: ArrivalSearch) -> tuple[Sequel, ...]:
    """A refund is found anew each time, from the store."""
    return tuple(sequel for sequel in search.sequels if sequel.rule != Rule.BRIDGE_REFUND)
