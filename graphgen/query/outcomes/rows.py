"""Where the money went. Every total of the summary, the report and the export is made here."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from decimal import Decimal
from functools import reduce
from itertools import chain
from math import fsum

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.rules.outcomes import OUTCOMES
from graphgen.rules.taint.amounts import Taint, merge
from graphgen.rules.taint.origins import Seeds
from graphgen.rules.taint.state import Ending
from graphgen.store.assets import Asset, exact, load_assets
from graphgen.store.records import OutcomeRow, SeedOutcomeRow, StoredGraph
from graphgen.store.summary_records import Amount
from ingest.address import to_hex
from ingest.asset import EXACT
from ingest.store.database import driver

# A seed's dollars are kept by address where someone could act on them.
_BY_ADDRESS = (
    "exchange",
    "mixer",
    "bridge",
    "service",
    "held",
    "deposited",
    "returned",
    "swap_loss",
)
_LEAST_BY_ADDRESS = 0.01  # as in the view graph_seed_parts
_DIGITS = 6

_AT_ADDRESSES = """
SELECT address, outcome, asset, amount, usd FROM graph_outcomes
WHERE graph_id = %(graph)s AND (%(address)s::bytea IS NULL OR address = %(address)s)
ORDER BY address, outcome, asset
"""
_OF_SEEDS = """
SELECT seed, outcome, address, usd FROM graph_seed_parts
WHERE graph_id = %(graph)s AND (%(seed)s::bytea IS NULL OR seed = %(seed)s)
  AND (%(address)s::bytea IS NULL OR address = %(address)s)
ORDER BY seed, outcome, address
"""


class Outcome(Struct, frozen=True):
    """Traced value that ended at one address. Dollars are those of the day it left a seed."""

    address: str
    outcome: str
    asset: str
    symbol: str
    amount: str  # exact, in whole units
    usd: float | None


class SeedOutcome(Struct, frozen=True):
    seed: str
    outcome: str
    address: str | None  # None for what is spread thin: fees, small sums and the like
    usd: float | None


def outcome_rows(
    endings: Mapping[Ending, Taint], incomplete: Container[bytes]
) -> tuple[list[OutcomeRow], list[SeedOutcomeRow]]:
    """Money is known to be held only by an address that was read whole."""
    settled = dict(endings)
    for address, outcome, asset in endings if incomplete else ():
        if outcome == "held" and address in incomplete:
            held, unread = settled.pop((address, outcome, asset)), (address, "unread", asset)
            settled[unread] = merge(settled.get(unread), held) or held
    rows, parts = [], []
    for (address, outcome, asset), taint in sorted(settled.items(), key=_address):
        whole = dollars(taint)
        rows.append(
            OutcomeRow(
                address, outcome, asset, taint.amount, whole and round(whole, _DIGITS), taint
            )
        )
        for (seed, is_priced), share in taint.origins.items():
            usd = taint.weight * share
            at = address if outcome in _BY_ADDRESS and usd >= _LEAST_BY_ADDRESS else None
            shown = round(usd, _DIGITS) if is_priced else None
            parts.append(SeedOutcomeRow(seed, outcome, at, shown, 1, int(is_priced)))
    return rows, seed_outcomes_after(parts)


def _address(item: tuple[Ending, Taint]) -> bytes:
    """Rows in the order of their index are stored faster."""
    return item[0][0]


def seed_outcomes_after(
    rows: Iterable[SeedOutcomeRow],
    gained: Iterable[SeedOutcomeRow] = (),
    lost: Iterable[SeedOutcomeRow] = (),
) -> list[SeedOutcomeRow]:
    """Every part was rounded alike, so a sum is the same however it was arrived at."""
    taken = (
        SeedOutcomeRow(seed, outcome, at, usd and -usd, -parts, -priced)
        for seed, outcome, at, usd, parts, priced in lost
    )
    sums: dict[tuple[Seeds, str, bytes | None], SeedOutcomeRow] = {}
    for row in chain(rows, gained, taken):
        if (so_far := sums.setdefault(key := row[:3], row)) is not row:
            priced = so_far.priced_parts + row.priced_parts
            usd = round((so_far.usd or 0.0) + (row.usd or 0.0), _DIGITS) if priced else None
            sums[key] = SeedOutcomeRow(*key, usd, so_far.parts + row.parts, priced)
    return [row for row in sums.values() if row.parts]


def dollars(taint: Taint) -> float | None:
    priced = [share for (_, is_priced), share in taint.origins.items() if is_priced]
    return taint.weight * fsum(priced) if priced else None


def add_up(sums: Iterable[float | None], digits: int = 2) -> float | None:
    """A missing price is not zero: the sum of nothing but missing ones is missing."""
    given = list(sums)
    known = [usd for usd in given if usd is not None]
    if given and not known:
        return None
    total = fsum(known)
    return round(total, digits) or round(total, _DIGITS)  # a part of a cent is not zero either


def by_outcome(rows: Iterable[OutcomeRow | SeedOutcome]) -> dict[str, float | None]:
    sums: dict[str, list[float | None]] = {outcome: [] for outcome in OUTCOMES}
    for row in rows:
        sums[row.outcome].append(row.usd)
    return {outcome: add_up(each) for outcome, each in sums.items()}


def by_asset(rows: Iterable[OutcomeRow], assets: Mapping[bytes, Asset]) -> list[Amount]:
    """The coin first. Amounts of different assets are never added."""
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.asset].append(row)
    return [
        Amount(
            assets[key].id,
            assets[key].symbol,
            assets[key].amount(sum(row.amount for row in own)),
            add_up(row.usd for row in own),
        )
        for key, own in sorted(grouped.items())
    ]


def add_amounts(amounts: Iterable[Amount]) -> list[Amount]:
    """By asset. The same coin may be on several chains."""
    grouped = defaultdict(list)
    for one in amounts:
        grouped[one.asset].append(one)
    return [
        Amount(asset, own[0].symbol, add_exactly(a.amount for a in own), add_up(a.usd for a in own))
        for asset, own in grouped.items()
    ]


def add_exactly(amounts: Iterable[str]) -> str:
    return exact(reduce(EXACT.add, map(Decimal, amounts)))


def read_outcomes(
    db: Connection, graph: StoredGraph, address: bytes | None = None
) -> list[Outcome]:
    wanted = {"graph": graph.id, "address": address}
    rows = driver(db).execute(_AT_ADDRESSES, wanted, prepare=False, binary=True).fetchall()
    assets = load_assets(db, {row[2] for row in rows})
    return [
        Outcome(to_hex(at), outcome, *assets[key][:2], assets[key].amount(int(amount)), usd)
        for at, outcome, key, amount, usd in rows
    ]


def read_seed_outcomes(
    db: Connection, graph: StoredGraph, seed: bytes | None = None, address: bytes | None = None
) -> list[SeedOutcome]:
    """Where each seed's money went or, given an address, which seeds' money ended there."""
    wanted = {"graph": graph.id, "seed": seed, "address": address}
    rows = driver(db).execute(_OF_SEEDS, wanted, prepare=False, binary=True)
    return [SeedOutcome(to_hex(s), outcome, at and to_hex(at), usd) for s, outcome, at, usd in rows]
