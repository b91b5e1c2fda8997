"""`controls`: attaches ordinary accounts to a graph, and keeps those that it has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from sqlalchemy import select

from graphgen.crawl.limits import MAX_HISTORY, CrawlLimits
from graphgen.crawl.progress import Progress
from graphgen.query.frames import nodes_frame
from graphgen.store.control_slots import (
    LISTED,
    NOBODY,
    RECENT,
    Filled,
    Slot,
    listed_scams,
    load_slots,
    save_slots,
)
from graphgen.store.records import StoredGraph
from graphgen.store.runs import Run
from ingest.address import parse_address, to_hex
from ingest.errors import BudgetSpentError, InputError
from ingest.fetch.source import Source
from ingest.labels.consensus import consensus
from ingest.labels.label import USUAL_MIN_SOURCES
from ingest.labels.schema import labels
from ingest.labels.stops import built_in_labels
from ingest.store.coverage import Tip
from scamgraph.detect.accounts import LEAST_EXAMPLES, LEAST_PAYMENTS
from scamgraph.detect.eras import end_of_era
from scamgraph.detect.listed import IS_SCAM, learnable_scams
from scamgraph.detect.matching import CLOSE, distance
from scamgraph.jobs.candidates import Candidates, Histories
from scamgraph.jobs.context import JobContext
from scamgraph.jobs.control_search import ControlSearch, profiles
from scamgraph.jobs.crawl import Request, run_crawl
from scamgraph.jobs.scam_search import draw_scams

MOST_PER_SEED, MOST_DRAWN = 100, 100_000
USUAL_RECENT, USUAL_LISTED = 200, 400
# Short histories are where scams and ordinary accounts are hardest to tell apart.
FEW_PAYMENTS, FOR_A_SMALL_SCAM = 16, 3
ENOUGH = 150  # slots for the seeds, or for one `--like`: a rate of 1% takes 99 that are filled


@dataclass(frozen=True)
class Order:
    """What the user asks for. What is None stays as it was in the graph's last draw."""

    per_seed: int | None = None
    recent: int | None = None
    like: Sequence[bytes] = ()
    seed: int | None = None
    scams: int | None = None

    def __post_init__(self) -> None:
        if self.per_seed is not None and not 1 <= self.per_seed <= MOST_PER_SEED:
            raise InputError(f"--per-seed must lie between 1 and {MOST_PER_SEED}.")
        for name, count in (("--recent", self.recent), ("--scams", self.scams)):
            if count is not None and not 0 <= count <= MOST_DRAWN:
                raise InputError(f"{name} must lie between 0 and {MOST_DRAWN:,}.")


@dataclass(frozen=True)
class Controls:
    graph: str
    seeds: int  # those with a payment, which can be matched
    listed_scams: list[str]  # drawn from the lists, to be learned from beside the seeds
    wanted: int
    controls: int
    close: int  # within 60 days of their peer's start, and a factor of two of its payments
    recent: int  # from the time after the seeds
    kept: int  # of those that the graph had
    candidates: int
    calls: int
    complete: bool  # if not, the same command goes on
    problem: str | None


def draw_controls(
    context: JobContext, graph: StoredGraph, order: Order, limits: CrawlLimits
) -> Controls:
    if context.settings.offline:
        raise InputError("Controls are drawn from blocks, which needs a provider: drop --offline.")

    async def work(source: Source | None, run: Run) -> _Draw:
        assert source
        tip = await source.pin(graph.tip if graph.tip.hash else None)
        draw = _Draw(context, graph, order, source, tip)
        await draw.run()
        run.message = draw.candidates.problem
        run.outcome = "incomplete" if run.message else "complete"
        return draw

    draw, calls = context.run(f"controls {graph.name}", limits, work)
    chosen = {slot: control for slot, control in draw.slots.items() if control}
    problem, had = draw.candidates.problem, set(graph.spec.controls)
    if not problem:  # a draw that was cut short would replace good controls with fewer
        request, controls = Request.again(graph), [*chosen.values()]
        try:
            graph, more_calls = run_crawl(context.after(calls), request, limits, controls)
            calls += more_calls
            problem = next((each.reason for each in graph.summary.problems), None)
        except BudgetSpentError as error:  # before the crawl could begin
            problem, calls = str(error), limits.max_calls or calls
    return Controls(
        graph=graph.name,
        seeds=len(draw.scams),
        listed_scams=sorted(map(to_hex, draw.listed)),
        wanted=len(draw.slots),
        controls=len(graph.spec.controls),
        close=draw.close,
        recent=sum(slot.peer == RECENT for slot in chosen),
        kept=len(had.intersection(graph.spec.controls)),
        candidates=draw.candidates.count,
        calls=calls,
        complete=not problem,
        problem=problem,
    )


class _Draw:
    """Lays out the slots that are wanted, keeps the controls that still serve, fills the rest."""

    def __init__(
        self, context: JobContext, graph: StoredGraph, order: Order, source: Source, tip: Tip
    ) -> None:
        self.store, self.graph, self.order = context.store, graph, order
        with self.store.transaction(snapshot=True) as db:
            nodes, (earlier, earlier_seed) = nodes_frame(db, graph), load_slots(db, graph.id)
            listed = {
                *db.scalars(select(labels.c.address)),
                *(one.address for one in built_in_labels(db)),
            }
            flagged, learnable = consensus(db, 1).keys(), learnable_scams(db, graph)
        self.seed = earlier_seed if order.seed is None else order.seed
        self.scams = _addresses(nodes.filter(IS_SCAM))
        taken = {*self.scams, *order.like}
        self.learnable = {scam: by for scam, by in learnable.items() if scam not in taken}
        self.listed_slots = {slot: one for slot, one in earlier.items() if slot.peer == LISTED}
        drawn = listed_scams(earlier) if self.seed == earlier_seed else []
        self.listed = [scam for scam in drawn if scam in self.learnable]
        earlier = {slot: one for slot, one in earlier.items() if slot.peer != LISTED}
        # Whoever is listed, touched the scams' money or is to be judged is not presumed ordinary.
        barred = listed | _addresses(nodes.drop_nulls("hop")) | {*order.like}
        if self.seed != earlier_seed:
            usable = set[bytes]()
        else:
            usable = {*graph.spec.controls, *filter(None, earlier.values())} - barred | {NOBODY}
        self.kept = {slot: control for slot, control in earlier.items() if control in usable}
        # A graph from a bundle or from an earlier release has controls, but no slots.
        self.unplaced = sorted(usable - {NOBODY, *self.kept.values()})
        self.had = Counter(slot.peer for slot in earlier)
        self.slots: Filled = {}
        self.close = 0
        random, scams = np.random.default_rng(self.seed), flagged | self.scams
        self.candidates = Candidates(
            self.store, source, tip, graph.last_block, barred | usable, scams, random
        )
        self.tell = lambda stage: context.progress(Progress(stage, source.calls))
        self.search = ControlSearch(self.candidates, random, self.tell)

    async def run(self) -> None:
        candidates, order = self.candidates, self.order
        dropped = {*self.listed_slots.values()}
        await self._draw_listed()
        wanted = {*self.scams, *self.listed, *order.like, *(self.had.keys() - dropped)} - {RECENT}
        peers = candidates.read(await candidates.fetch(wanted, MAX_HISTORY))
        spare = candidates.read(await candidates.fetch(self.unplaced, MAX_HISTORY))
        self.scams &= {*peers.addresses}
        if candidates.problem:
            return
        if not self.scams:
            raise InputError(f"No seed of the graph {self.graph.name} has a payment to match.")
        if idle := sorted({*order.like} - {*peers.addresses}):
            raise InputError(f"--like: {to_hex(idle[0])} has no whole history with a payment.")
        candidates.recall([*filter(None, self.kept.values())])

        if open_slots := self._lay_out(self._counts(peers)):
            self._fill(await self.search.like(peers, open_slots, spare))
        pairs = [(slot.peer, control) for slot, control in self.slots.items() if control]
        ends = (profiles(candidates.read([pair[end] for pair in pairs]).payments) for end in (0, 1))
        self.close = int((distance(*ends) <= CLOSE).sum())

        is_scam = [peer in self.scams for peer in peers.addresses]
        since = end_of_era(peers.payments.median(peers.payments["time"])[is_scam])
        # Many more recent controls than others would let the date give the label away.
        usual = 0 if candidates.problem else min(USUAL_RECENT, len(pairs) * 3 // 2)
        recent = (self.had[RECENT] or usual) if order.recent is None else order.recent
        if since < candidates.end_time and (open_slots := self._lay_out({RECENT: recent})):
            spare = candidates.read(sorted({*spare.addresses} - {*self.slots.values()}))
            self._fill(await self.search.recent(since, open_slots, spare))
        with self.store.transaction() as db:
            save_slots(db, self.graph.id, self.slots | self.listed_slots, self.seed)

    async def _draw_listed(self) -> None:
        """A slot that was left empty is not searched for again."""
        wanted = self.order.scams
        if wanted is None:
            wanted = len(self.listed_slots) or (USUAL_LISTED if _has_usual_seeds(self.graph) else 0)
        self.listed = self.listed[:wanted]
        empty = [*self.listed_slots.values()].count(NOBODY) if self.listed else 0
        if len(self.listed) + empty < wanted:
            random = np.random.default_rng([self.seed, 1])
            self.listed = await draw_scams(
                self.candidates, self.learnable, self.listed, wanted, random, self.tell
            )
        await self.candidates.fetch(
            self.listed, MAX_HISTORY, self.graph.spec.options.transfer_kinds
        )
        filled = [*self.listed, *[NOBODY] * (wanted - len(self.listed))]
        self.listed_slots = {Slot(LISTED, place): one for place, one in enumerate(filled)}

    def _counts(self, peers: Histories) -> dict[bytes, int]:
        """How many controls each account is to have."""
        size = len(self.scams) + len(self.listed)
        usual = -(-ENOUGH // size) if size >= LEAST_EXAMPLES else 1
        per_seed = self.order.per_seed or min(
            filter(None, map(self.had.get, self.scams)), default=usual
        )
        counts, listed = {}, {*self.listed}
        for peer, payments in zip(peers.addresses, peers.payments.count, strict=True):
            counts[peer] = per_seed if peer in self.scams or peer in listed else self.had[peer]
            if peer in listed and LEAST_PAYMENTS <= payments < FEW_PAYMENTS:
                counts[peer] = max(per_seed, FOR_A_SMALL_SCAM)
        for peer in self.order.like:
            counts[peer] = max(counts[peer], -(-ENOUGH // len(self.order.like)))
        return counts

    def _lay_out(self, counts: dict[bytes, int]) -> list[Slot]:
        """Adds that many slots for each peer, and gives those that no kept control fills."""
        slots = [Slot(peer, place) for peer, count in counts.items() for place in range(count)]
        self.slots |= {slot: self.kept.get(slot) for slot in slots}
        return [slot for slot in slots if slot not in self.kept]

    def _fill(self, found: Filled) -> None:
        """What a search that broke off did not find stays open."""
        self.slots |= {s: one for s, one in found.items() if one or not self.candidates.problem}


def _has_usual_seeds(graph: StoredGraph) -> bool:
    """Whoever chose the seeds, or the rule for them, has said which scams to learn from."""
    options = graph.spec.options
    is_usual_rule = not options.source and options.min_sources == USUAL_MIN_SOURCES
    return graph.spec.named_seeds is None and is_usual_rule


def _addresses(nodes: pl.DataFrame) -> set[bytes]:
    return {parse_address(each) for each in nodes["address"]}
