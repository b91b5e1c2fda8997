"""Draws ordinary accounts for a graph's seeds from the blocks in which those were active."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from sqlalchemy import select

from graphgen.build.limits import CrawlLimits
from graphgen.build.progress import Progress
from graphgen.query.frames import histories_frame, nodes_frame
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run
from ingest.address import parse_address, to_hex
from ingest.block_entries import BlockEntry
from ingest.errors import InputError, ProviderError
from ingest.fetch.histories import fetch_histories
from ingest.fetch.source import Source
from ingest.labels.schema import labels
from ingest.labels.stops import built_in_labels
from ingest.transfer import Kind
from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import Ledger, is_payment
from scamgraph.detect.matching import CLOSE, UNMATCHED, distance, match, profile
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.crawl import Request, run_crawl

# The search ends at these numbers of blocks and of histories for each control.
MOST_BLOCKS, MOST_HISTORIES = 40, 10
DRAWN_FROM_A_BLOCK = 2
MOST_PER_SEED = 100
_LEAST_ROWS = 1_000


@dataclass(frozen=True)
class Controls:
    graph: str
    seeds: int  # those with a payment, which can be matched
    wanted: int
    controls: int
    close: int  # within 60 days of their seed's start, and a factor of two of its payments
    candidates: int
    calls: int
    complete: bool  # if not, the same command goes on
    problem: str | None


def draw_controls(
    context: JobContext, graph: StoredGraph, per_seed: int, seed: int, limits: CrawlLimits
) -> Controls:
    if not 1 <= per_seed <= MOST_PER_SEED:
        raise InputError(f"--per-seed must lie between 1 and {MOST_PER_SEED}.")
    if context.settings.offline:
        raise InputError("Controls are drawn from blocks, which needs a provider: drop --offline.")

    async def work(source: Source | None, run: Run) -> _Draw:
        assert source
        draw = _Draw(context, graph, source, seed)
        await draw.run(per_seed)
        run.outcome, run.message = "incomplete" if draw.problem else "complete", draw.problem
        return draw

    draw, calls = context.run(f"controls {graph.name}", limits, work)
    chosen = [draw.candidates[row] for row in draw.chosen if row != UNMATCHED]
    problem = draw.problem
    left = None if limits.max_calls is None else limits.max_calls - calls
    if not problem and left == 0:
        problem = "The budget of calls is spent."
    if not problem:  # a draw that was cut short would replace good controls with fewer
        rest = replace(limits, max_calls=left)
        graph, more_calls = run_crawl(context, Request.again(graph), rest, chosen)
        calls += more_calls
        problem = next((each.reason for each in graph.summary.problems), None)
    return Controls(
        graph.name,
        len(draw.seeds) // per_seed,
        len(draw.seeds),
        len(graph.spec.controls),
        int(draw.closely_matched().sum()),
        len(draw.candidates),
        calls,
        not problem,
        problem,
    )


class _Draw:
    """The same graph and seed give the same draw, so a second run finds its histories stored.

    Accounts are compared on normal transactions, which costs a third of the calls.
    """

    def __init__(self, context: JobContext, graph: StoredGraph, source: Source, seed: int) -> None:
        self.graph, self.source, self.progress = graph, source, context.progress
        self.store, self.tip = context.store, graph.tip
        self.random = np.random.default_rng(seed)
        self.problem: str | None = None
        self.block_at: dict[int, int] = {}  # by timestamp
        self.entries: dict[int, list[BlockEntry]] = {}
        self.candidates: list[bytes] = []
        self.seeds = self.profiles = np.empty((0, 2))
        self.chosen: Array = np.empty(0, np.int64)

    async def run(self, per_seed: int) -> None:
        with self.store.transaction() as db:
            nodes = nodes_frame(db, self.graph)
        self.tip = await self.source.pin(self.tip if self.tip.hash else None)
        scams = nodes.filter((pl.col("role") == "seed") | (pl.col("label") == 1))["address"]
        addresses = [parse_address(each) for each in scams]
        await self._fetch(
            addresses, self.graph.spec.options.transfer_kinds, CrawlLimits().max_history
        )
        addresses, ledger = self._ledger(addresses)
        if not addresses and not self.problem:
            raise InputError(f"No seed of the graph {self.graph.name} has a payment to match.")
        owners = np.repeat(np.arange(len(addresses)), per_seed)
        self.seeds = _profiles(ledger)[owners]
        self.chosen = np.full(len(owners), UNMATCHED)
        # Whoever is listed or touched the scams' money is not presumed ordinary.
        passed = {parse_address(each) for each in nodes.drop_nulls("hop")["address"]}
        with self.store.transaction() as db:
            passed.update(db.scalars(select(labels.c.address)))
            passed.update(label.address for label in built_in_labels(db))
        tries = MOST_HISTORIES * len(owners)
        for round_ in range(MOST_BLOCKS):
            wanting = owners[~self.closely_matched()]
            if self.problem or tries <= 0 or not len(wanting):
                break
            stage = f"Matching controls, round {round_ + 1}: {len(wanting):,} to find"
            self.progress(Progress(stage, self.source.calls))
            drawn = await self._draw(ledger, wanting, passed)
            tries -= len(drawn)
            most_rows = max(_LEAST_ROWS, 4 * int(ledger.count[wanting].max()))
            found, histories = self._ledger(await self._fetch(drawn, [Kind.NORMAL], most_rows))
            self.candidates += found
            self.profiles = np.vstack([self.profiles, _profiles(histories)])
            self.chosen = match(self.seeds, self.profiles)

    def closely_matched(self) -> Array:
        close: Array = self.chosen != UNMATCHED
        close[close] = distance(self.seeds[close], self.profiles[self.chosen[close]]) <= CLOSE
        return close

    async def _draw(self, seeds: Ledger, wanting: Array, passed: set[bytes]) -> list[bytes]:
        """New accounts from a block in which each seed was active."""
        # Squaring favours a seed's early blocks, where those who began with it are found.
        rows = (self.random.random(len(wanting)) ** 2 * seeds.count[wanting]).astype(np.int64)
        blocks = [self.block_at[time] for time in seeds["time"][seeds.start[wanting] + rows]]
        sends = seeds.sent.count[wanting]
        for place, most_sent in enumerate(sends):
            # A block that has nobody left to give is followed by the next.
            while blocks[place] < self.graph.last_block and (
                blocks[place] in self.entries
                and not self._parties(blocks[place], most_sent, passed)
            ):
                blocks[place] += 1
        unread = iter(sorted(set(blocks) - self.entries.keys()))

        async def read_on() -> None:
            try:
                for block in unread:
                    self.entries[block] = await self.source.block_entries(block)
            except ProviderError as error:
                self.problem = self.problem or str(error)

        await asyncio.gather(*(read_on() for _ in range(self.source.capacity)))
        drawn: list[bytes] = []
        for block, most_sent in zip(blocks, sends, strict=True):
            new = self._parties(block, most_sent, passed)
            picked = [new[row] for row in self.random.permutation(len(new))[:DRAWN_FROM_A_BLOCK]]
            passed.update(picked)
            drawn += picked
        return drawn

    def _parties(self, block: int, most_sent: int, passed: set[bytes]) -> list[bytes]:
        """A block is mostly busy accounts, which a nonce gives away at no cost. Those who are
        paid are drawn too, since some scams never send."""
        entries = self.entries.get(block, ())
        young = {entry.sender for entry in entries if entry.nonce <= most_sent}
        return sorted((young | {entry.payee for entry in entries if entry.payee}) - passed)

    async def _fetch(self, addresses: list[bytes], kinds: list[Kind], rows: int) -> list[bytes]:
        whole = await fetch_histories(self.store, self.source, addresses, kinds, self.tip, rows)
        if len(whole) < len(addresses):
            self.problem = self.problem or self.source.halted
        return sorted(whole)

    def _ledger(self, addresses: Collection[bytes]) -> tuple[list[bytes], Ledger]:
        """Those of the addresses that have a payment, and their payments."""
        with self.store.transaction() as db:
            rows = histories_frame(db, addresses, [Kind.NORMAL], last=self.graph.last_block)
        rows = rows.filter(is_payment(rows))
        self.block_at.update(rows.select("timestamp", "block").rows())
        paying = {*rows["source"], *rows["target"]}
        active = [each for each in addresses if to_hex(each) in paying]
        return active, Ledger.of(rows, map(to_hex, active))


def _profiles(payments: Ledger) -> Array:
    return profile(payments.first(payments["time"]), payments.count)
