"""Finds unlisted accounts that were active at given times, and reads their histories."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import dataclass
from datetime import UTC, datetime
from heapq import nlargest
from typing import NamedTuple

import numpy as np
import polars as pl

from graphgen.query.frames import histories_frame
from ingest.address import parse_address, to_hex
from ingest.errors import ProviderError
from ingest.fetch.histories import fetch_histories
from ingest.fetch.source import Source
from ingest.store.coverage import Tip
from ingest.store.database import Store
from ingest.transfer import Kind
from scamgraph.detect.accounts import LEAST_PAYMENTS
from scamgraph.detect.arrays import Array
from scamgraph.detect.ledger import Ledger, is_payment, touches
from scamgraph.detect.sightings import Sighting, Sightings

# Blocks that show fewer new accounts than this, on average, are those of a quiet chain.
QUIET_BLOCK = 4
HUB_CANDIDATES, HUBS_A_ROUND, HUB_ROWS = 2, 10, 3_000


class Wish(NamedTuple):
    """What sort of account to look for."""

    first: float  # it was active between these times
    last: float
    moment: float  # whose block is read, if no such account has been seen
    most_sent: int  # transactions, by its nonce, if it was seen in a block
    most_payments: int  # if it was seen in another candidate's history


@dataclass(frozen=True)
class Histories:
    addresses: list[bytes]
    payments: Ledger


class Candidates:
    """The same seed gives the same accounts. They are read by their normal transactions alone,
    which costs a third of the calls."""

    def __init__(
        self,
        store: Store,
        source: Source,
        tip: Tip,
        last_block: int,
        passed: set[bytes],
        scams: Set[bytes],
        random: np.random.Generator,
    ) -> None:
        """It never draws one of the `passed`, nor an account that one of the `scams` paid."""
        self._store, self._source, self._tip, self._last_block = store, source, tip, last_block
        self._passed, self._scams = passed, [to_hex(scam) for scam in scams]
        self._random = random
        self._in_blocks, self._in_histories = Sightings(passed, random), Sightings(passed, random)
        self._pools = [self._in_blocks, self._in_histories]  # and one for each hub
        self._block_at = {tip.timestamp or int(tip.seen_at.timestamp()): tip.number}
        self._read_blocks: set[int] = set()
        self._seen_in_blocks = 0
        self._unnoted: list[bytes] = []  # those whose parties are not yet sightings
        self._shared = defaultdict[bytes, list[int]](list)  # the sizes of its candidates, by party
        self._not_hubs = set(scams)
        self.count = 0  # of those drawn
        self.problem: str | None = None

    @property
    def end_time(self) -> float:
        times, blocks = self._clock()
        return float(np.interp(self._last_block, blocks, times))

    async def fetch(
        self, addresses: Collection[bytes], most_rows: int, kinds: Collection[Kind] = (Kind.NORMAL,)
    ) -> list[bytes]:
        """Fetches their histories, and gives the addresses whose histories are now whole."""
        source, blocks = self._source, (0, self._last_block)
        whole = await fetch_histories(
            self._store, source, addresses, kinds, self._tip, most_rows, blocks
        )
        if len(whole) < len(addresses):
            self.problem = self.problem or source.halted
        return sorted(whole)

    def read(self, addresses: Sequence[bytes]) -> Histories:
        return _histories(self._rows(addresses), addresses)

    def years(self, addresses: Sequence[bytes]) -> dict[bytes, int]:
        """The year in which each began, if it has done or been paid enough to learn from."""
        ledger = Ledger.of(self._rows(addresses), map(to_hex, addresses)).without_spam
        return {
            address: datetime.fromtimestamp(began, UTC).year
            for address, began, rows in zip(
                addresses, ledger.first(ledger["time"]), ledger.count, strict=True
            )
            if rows >= LEAST_PAYMENTS
        }

    def recall(self, controls: Collection[bytes]) -> None:
        """Lets the counterparties of an earlier draw's controls be drawn in this one."""
        self._unnoted += controls

    def praise(self, useful: Set[bytes]) -> None:
        """Later draws favour the places where these were seen."""
        for pool in self._pools:
            pool.useful = len(pool.given & useful)

    async def draw(
        self, wishes: Sequence[Wish], most_rows: int, blocks_first: bool = False
    ) -> Histories:
        """An account for each wish, where there is one. A block that was read serves many wishes.

        On a quiet chain a search by blocks alone would take dozens of calls for each account.
        There, the counterparties of earlier candidates are drawn too: with `blocks_first`, only
        for the wishes that one more block does not meet.
        """
        if self._is_quiet:
            await self._note_parties()
        drawn = [*map(self._take_from_blocks if blocks_first else self._take, wishes)]
        unmet = [wish for wish, found in zip(wishes, drawn, strict=True) if not found]
        await self._read_blocks_at({wish.moment for wish in unmet})
        addresses = [each for each in (*drawn, *map(self._take, unmet)) if each]
        self.count += len(addresses)
        whole = await self.fetch(addresses, most_rows)
        rows = self._rows(whole)
        self._unnoted += whole
        paid_by_scams = rows.filter(is_payment(rows), pl.col("source").is_in(self._scams))
        tainted = set(paid_by_scams["target"])
        return _histories(rows, [each for each in whole if to_hex(each) not in tainted])

    @property
    def _is_quiet(self) -> bool:
        return self._seen_in_blocks < QUIET_BLOCK * len(self._read_blocks)

    def _take_from_blocks(self, wish: Wish) -> bytes | None:
        return self._in_blocks.take(wish.first, wish.last, wish.most_sent)

    def _take(self, wish: Wish) -> bytes | None:
        for pool in sorted(self._pools, key=Sightings.promise, reverse=True):
            most = wish.most_sent if pool is self._in_blocks else wish.most_payments
            if found := pool.take(wish.first, wish.last, most):
                return found
        return None

    async def _read_blocks_at(self, moments: Iterable[float]) -> None:
        times, numbers = self._clock()
        wanted = {}
        for moment in sorted(moments):
            block = round(np.interp(moment, times, numbers))
            while block in self._read_blocks:
                block += 1
            if block <= self._last_block:
                self._read_blocks.add(block)
                wanted[block] = moment
        unread, seen = iter(wanted), []

        async def read_on() -> None:
            try:
                for block in unread:
                    # A block is mostly busy accounts, which a nonce gives away at no cost.
                    # Those who are paid are drawn too, since some scams never send.
                    for entry in await self._source.block_entries(block):
                        seen.append((entry.sender, wanted[block], entry.nonce))
                        if entry.payee:
                            seen.append((entry.payee, wanted[block], 0))
            except ProviderError as error:
                self.problem = self.problem or str(error)

        await asyncio.gather(*(read_on() for _ in range(self._source.capacity)))
        self._seen_in_blocks += len({each[0] for each in seen} - self._passed)
        self._in_blocks.add(seen)

    async def _note_parties(self) -> None:
        """A wallet's parties are mostly services, but a service's are people's wallets. So whoever
        is party to several candidates is read too, and first if those are small, as the
        controls that are hardest to find are."""
        addresses, self._unnoted = self._unnoted, []
        rows = self._rows(addresses)
        self._in_histories.add(_sightings(rows))
        ends = rows.select("source", "target").drop_nulls()
        pairs = pl.concat([ends, ends.select(source="target", target="source")])
        own = pairs.filter(pl.col("source").is_in([*map(to_hex, addresses)]))
        sized = own.with_columns(size=pl.len().over("source")).unique().sort(pl.all())
        for _, party, size in sized.filter(pl.col("size") >= LEAST_PAYMENTS).rows():
            self._shared[parse_address(party)].append(size)
        self._not_hubs.update(addresses)
        promise = {
            party: sum(1 / size for size in sizes)
            for party, sizes in self._shared.items()
            if len(sizes) >= HUB_CANDIDATES and party not in self._not_hubs
        }
        hubs = nlargest(HUBS_A_ROUND, promise, key=promise.__getitem__)
        self._not_hubs.update(hubs)
        await self.fetch(hubs, HUB_ROWS)
        rows = self._rows(hubs)
        for hub in hubs:
            self._pools.append(Sightings(self._passed, self._random))
            self._pools[-1].add(_sightings(rows.filter(touches([to_hex(hub)]))))

    def _rows(self, addresses: Collection[bytes]) -> pl.DataFrame:
        with self._store.transaction() as db:
            rows = histories_frame(db, addresses, [Kind.NORMAL], last=self._last_block)
        self._block_at.update(rows.select("timestamp", "block").rows())
        return rows

    def _clock(self) -> tuple[Array, Array]:
        """The known times and their block numbers, in order, to interpolate between."""
        times, blocks = (
            np.fromiter(each, np.int64) for each in (self._block_at, self._block_at.values())
        )
        order = times.argsort()
        return times[order], blocks[order]


def _sightings(rows: pl.DataFrame) -> list[Sighting]:
    ends = rows.unpivot(["source", "target"], index="timestamp", value_name="party")
    parties = ends.drop_nulls().group_by("party").agg(pl.col("timestamp").min(), pl.len())
    return [(parse_address(party), time, size) for party, time, size in parties.rows()]


def _histories(rows: pl.DataFrame, addresses: Sequence[bytes]) -> Histories:
    """The histories of those addresses that have a payment."""
    counts = Ledger.of(rows, map(to_hex, addresses)).without_spam.payments.count
    active = [address for address, count in zip(addresses, counts, strict=True) if count]
    return Histories(active, Ledger.of(rows, map(to_hex, active)).without_spam.payments)
