"""Follows an address's money back through its payers, the largest sums first."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import Struct

from graphgen.crawl.pricing import Pricing
from graphgen.query.roles import DUST
from graphgen.rules.policy import POLICY
from ingest.address import to_hex
from ingest.chains import Chain
from ingest.transfer import ETH, Transfer
from scamgraph.screening.flags import KINDS, Flags
from scamgraph.screening.histories import Lack, ScreenedHistories
from scamgraph.screening.receipts import Claims, Income

MATERIAL_USD, MATERIAL_SHARE = 1_000, 0.01  # either is enough
MOST_PAYERS = 500  # that are read for one address, though the store may hold more
SOURCES_NAMED = 20
# Where the search ended for the money that is not flagged.
REST = {
    "services": "came from services",
    "unexplained": "has no earlier receipt",
    "too_far": "lies more hops back",
    "busy": "came from busy addresses",
    "small": "came in sums too small to follow",
    "unread": "came from addresses that were not read",
}


class FlaggedSource(Struct, frozen=True):
    address: str
    kind: str
    name: str | None
    hops: int  # of `tx_hashes`
    usd: float | None
    share: float
    via: list[str]  # the addresses between, on the way that carried most
    tx_hashes: list[str]  # of that way, from the source on


class Exposure(Struct, frozen=True):
    """Shares are of all that the address received. Dollars are of the days on which it did so, and
    are None where a price is missing."""

    received_usd: float | None
    usd: float | None  # from all flagged sources
    share: float
    by_kind: dict[str, float]
    sources: list[FlaggedSource]  # the largest
    rest: dict[str, float]  # by the keys of `REST`
    payers_read: int
    unpriced_receipts: int
    is_material: bool  # it is more than a stranger would spend to give it a bad name


@dataclass
class _Waiting:
    """What one payer passed on, at one distance."""

    claims: Claims = field(default_factory=lambda: defaultdict(float))
    total: float = 0
    onward: dict[Transfer, tuple[Transfer, ...]] = field(default_factory=dict)

    def add(self, row: Transfer, claim: float, onward: tuple[Transfer, ...]) -> None:
        if claim > self.claims[row]:
            self.onward[row] = onward
        self.claims[row] += claim
        self.total += claim

    def way(self, since_block: int = 0) -> tuple[Transfer, ...]:
        later = (row for row in self.claims if row.block >= since_block)
        largest = max(later, key=self.claims.__getitem__)
        return largest, *self.onward[largest]


class ExposureSearch:
    def __init__(
        self, histories: ScreenedHistories, pricing: Pricing, flags: Flags, hops: int
    ) -> None:
        self._histories, self._pricing, self._flags = histories, pricing, flags
        self._rough_prices, self._hops = _rough_prices(histories.chain), hops

    async def run(self, address: bytes, rows: list[Transfer]) -> Exposure:
        fresh = (await self._receipts(address, rows)).fresh()
        waiting: defaultdict[tuple[bytes, int], _Waiting] = defaultdict(_Waiting)
        found: defaultdict[bytes, _Waiting] = defaultdict(_Waiting)
        rest: defaultdict[str, float] = defaultdict(float)

        def place(row: Transfer, claim: float, onward: tuple[Transfer, ...]) -> None:
            if row.sender in self._flags.kinds:
                found[row.sender].add(row, claim, onward)
            elif row.sender in self._flags.ends:
                rest["services"] += claim
            elif len(onward) + 1 >= self._hops:
                rest["too_far"] += claim
            else:
                waiting[row.sender, len(onward) + 1].add(row, claim, onward)

        for row in fresh:
            if usd := self._worth(row):
                place(row, usd, ())
        material = _least_material(sum(self._worth(row) or 0 for row in fresh))
        least, read = max(POLICY.dust_usd, material / 10), set[bytes]()
        while waiting and len(read) < MOST_PAYERS:
            key = max(waiting, key=lambda key: waiting[key].total)
            if waiting[key].total < least:
                break
            payer, paid = key[0], waiting.pop(key)
            history = await self._histories.before(payer, paid.claims)
            if isinstance(history, Lack):
                rest[history] += paid.total
                continue
            read.add(payer)
            behind = (await self._receipts(payer, history)).behind(paid.claims)
            rest["unexplained"] += paid.total - sum(behind.values())
            for row, claim in behind.items():
                place(row, claim, paid.way(row.block))
        for paid in waiting.values():
            rest["small" if paid.total < least else "unread"] += paid.total
        return self._sum_up(fresh, found, rest, len(read))

    def _sum_up(
        self, fresh: list[Transfer], found: dict[bytes, _Waiting], rest: dict[str, float], read: int
    ) -> Exposure:
        total = sum(self._worth(row) or 0 for row in fresh)
        unpriced = [row for row in fresh if self._pricing.market.worth(row) is None]
        is_priced = not any(map(self._worth, unpriced))

        def in_dollars(claim: float) -> float | None:
            return round(claim, 2) if is_priced else None

        def share(claim: float) -> float:
            return round(claim / total, 9) if total else 0.0

        kinds, flagged = self._flags.kinds, sum(paid.total for paid in found.values())
        sources = [
            FlaggedSource(
                to_hex(source),
                kinds[source],
                self._flags.names.get(source),
                len(way := paid.way()),
                in_dollars(paid.total),
                share(paid.total),
                [to_hex(row.sender) for row in way[1:]],
                [to_hex(row.tx_hash) for row in way],
            )
            for source, paid in sorted(found.items(), key=lambda s: -s[1].total)[:SOURCES_NAMED]
        ]
        return Exposure(
            in_dollars(total),
            in_dollars(flagged),
            share(flagged),
            {k: share(sum(p.total for a, p in found.items() if kinds[a] == k)) for k in KINDS},
            sources,
            {name: share(max(rest.get(name, 0), 0)) for name in REST},
            read,
            len(unpriced),
            flagged >= _least_material(total),
        )

    async def _receipts(self, address: bytes, rows: list[Transfer]) -> Income:
        market = self._pricing.market
        await self._pricing.cover(row for row in rows if row.asset in market.listed)
        return Income(address, rows, market, self._worth, self._flags.kinds)

    def _worth(self, row: Transfer) -> float | None:
        usd, rough = self._pricing.market.worth(row), self._rough_prices.get(row.asset)
        return rough * row.value if usd is None and rough else usd


def _least_material(received: float) -> float:
    return max(POLICY.dust_usd, min(MATERIAL_USD, MATERIAL_SHARE * received))


def _rough_prices(chain: Chain) -> dict[bytes, float]:
    """For one smallest unit of the main assets. Where a price lacks, they give shares only."""
    units = {t.address: (to_hex(t.address), t.decimals or 0) for t in chain.main_tokens}
    units[ETH] = chain.coin, 18
    return {
        asset: POLICY.dust_usd / float(DUST[name]) / 10**decimals
        for asset, (name, decimals) in units.items()
        if name in DUST
    }
