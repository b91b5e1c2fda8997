"""Opens each chain of a case once in a run, and keeps what went wrong there."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from graphgen.crawl.across.site import OtherChains, Site
from graphgen.crawl.builder import Builder
from graphgen.query.outcomes.departures import into_bridges
from graphgen.rules.options import GraphOptions
from graphgen.store.cases import find_part
from graphgen.store.records import StoredGraph
from graphgen.store.summary_records import Problem
from ingest.chains import Chain, chain_with_id
from ingest.errors import ProviderError, StoreError
from ingest.providers.serving import who_serves
from ingest.store.coverage import Tip, newest_block


class Sites:
    def __init__(
        self, builder: Builder, others: OtherChains, home: StoredGraph, *, advances: bool
    ) -> None:
        """`advances`: a graph that is whole moves on to the head of its chain."""
        self.others, self._name, self._advances = others, home.name, advances
        self.home = Site(builder, builder.store.chain(), home.tip, home.spec.options)
        self.problems: dict[str, Problem] = {}
        self._options = self._elsewhere(home)
        self._open: dict[int, Site | None] = {self.home.chain.id: self.home}
        self._down: dict[int, ProviderError] = {}

    def __getitem__(self, chain_id: int) -> Site:
        """One that is open."""
        site = self._open[chain_id]
        assert site
        return site

    def is_closed(self, chain_id: int) -> bool:
        """It has been asked for, and no provider serves it."""
        return self._open.get(chain_id, self.home) is None

    def chain_of(self, chain_id: int) -> Chain:
        """A development chain stands for the one whose contracts it holds."""
        home = self.home.chain
        return home if chain_id == home.listed_as else chain_with_id(chain_id)

    async def open(self, chain: Chain) -> Site | None:
        """None if nobody serves it. Raises if it is down, unless the store can stand in."""
        if chain.id in self._down:
            raise self._down[chain.id]
        if chain.id not in self._open:
            try:
                self._open[chain.id] = await self._reach(chain)
            except ProviderError as error:
                self._down[chain.id] = error
                raise
        return self._open[chain.id]

    @contextmanager
    def noting_failure(self, chain: Chain) -> Iterator[None]:
        try:
            yield
        except ProviderError as error:
            self.note(chain, Problem(str(error), 0, []))

    def note(self, chain: Chain, problem: Problem) -> None:
        reason = f"On {chain.title}: {problem.reason}"
        self.problems.setdefault(reason, Problem(reason, problem.count, problem.addresses))

    async def _reach(self, chain: Chain) -> Site | None:
        part = find_part(self.home.builder.store, self._name, chain)
        try:
            builder = await self.others.builder(chain)
            if builder and builder.source:
                pinned = part and (part.unfinished_tip if self._advances else part.tip)
                tip = await builder.source.pin(pinned if pinned and pinned.hash else None)
                return Site(builder, chain, tip, self._options)
            failure = None if builder else who_serves(chain)
        except (ProviderError, StoreError) as error:
            if not part:
                raise ProviderError(str(error)) from None
            builder, failure = None, str(error)
        if not (builder or part):
            return None
        if failure and self._advances:
            self.note(chain, Problem(failure, 0, []))
        builder = replace(self.others.stored(chain), source=None)
        with builder.store.transaction() as db:
            end = newest_block(db) or 0
        return Site(
            builder, chain, part.tip if part else Tip(end, b"", end), self._options, failure
        )

    def _elsewhere(self, home: StoredGraph) -> GraphOptions:
        """Blocks and tokens mean nothing on another chain."""
        options = home.spec.options
        until = options.until
        if isinstance(until, int):
            with self.home.builder.store.transaction() as db:
                near = next(reversed(into_bridges(db, home)), None)
            block, time = (near.row.block, near.row.timestamp) if near else (until, None)
            later = timedelta(seconds=(until - block) * self.home.chain.block_seconds)
            until = datetime.fromtimestamp(time, UTC) + later if time else None
        local = {"since": None, "until": until, "looks_back": False, "tokens": ()}
        return options.model_copy(update=local | {"direction": "out", "source": None})
