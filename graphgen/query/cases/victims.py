"""Who lost by a case: the victims of its thefts, and those who paid its seeds."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.legs import legs_at
from graphgen.query.outcomes.rows import add_amounts, add_up
from graphgen.query.roles import DUST
from graphgen.rules.policy import POLICY
from graphgen.store.records import StoredGraph
from graphgen.store.summary_records import Amount
from ingest.store.database import driver

LossBasis = Literal["theft", "paid_a_seed"]

# A listed or named payer is an accomplice or a business, and what a thief was otherwise paid is no
# part of its theft.
_PAYMENTS = """
SELECT position FROM graph_nodes AS seed
JOIN graph_edges AS edge ON edge.graph_id = seed.graph_id AND receiver = seed.address
JOIN graph_nodes AS payer ON payer.graph_id = seed.graph_id AND payer.address = sender
WHERE seed.graph_id = %s AND seed.role = 'seed' AND seed.address <> ALL(%s) AND traced = 0
  AND (payer.role = 'payer' AND payer.cleared IS NULL OR payer.cleared = 'refunded')
  AND payer.votes = 0 AND payer.name IS NULL AND coalesce(payer.stop, 'innocent') = 'innocent'
"""
_REFUNDS = """
SELECT hex(address), sum(usd) FROM graph_outcomes
WHERE graph_id = %s AND outcome = 'returned' GROUP BY address
"""


class Victim(Struct, frozen=True):
    address: str
    basis: LossBasis  # whoever paid a seed is only a possible victim, as an accomplice pays too
    usd: float | None  # each loss at the price of its day
    refunded_usd: float  # of the seeds' money, which is not taken off `usd`
    amounts: list[Amount]
    first: datetime
    last: datetime
    tx_hashes: list[str]
    paid_to: list[str]  # the seeds


class _Lost(NamedTuple):
    time: datetime
    tx_hash: str
    seeds: list[str]
    amounts: list[Amount]


def read_victims(db: Connection, graph: StoredGraph) -> list[Victim]:
    """The largest loss first."""
    losses: defaultdict[tuple[str, LossBasis], list[_Lost]] = defaultdict(list)
    for theft in graph.summary.thefts:
        time, seeds = datetime.fromtimestamp(theft.timestamp, UTC), [*theft.thieves]
        for party in theft.victims if seeds else ():
            lost = _Lost(time, theft.tx_hash, [seed.address for seed in seeds], party.amounts)
            losses[party.address, "theft"].append(lost)
    for payer, lost in _payments(db, graph):
        losses[payer, "paid_a_seed"].append(lost)
    refunds = dict(driver(db).execute(_REFUNDS, [graph.id]).fetchall())
    found = [
        Victim(
            address,
            basis,
            add_up(each.usd for one in own for each in one.amounts),
            round(refunds.get(address) or 0.0, 2),
            _by_asset(own),
            min(one.time for one in own),
            max(one.time for one in own),
            list(dict.fromkeys(one.tx_hash for one in sorted(own, key=lambda one: one.time))),
            sorted({seed for one in own for seed in one.seeds}),
        )
        for (address, basis), own in losses.items()
    ]
    real = (one for one in found if one.basis == "theft" or not all(map(_is_dust, one.amounts)))
    return sorted(real, key=lambda one: (-(one.usd or 0), one.address))


def _payments(db: Connection, graph: StoredGraph) -> Iterator[tuple[str, _Lost]]:
    thieves = [thief for _, thief in graph.spec.thefts]
    positions = [at for (at,) in driver(db).execute(_PAYMENTS, [graph.id, thieves], prepare=False)]
    for leg in legs_at(db, graph, positions).values():
        paid = Amount(leg.asset, leg.symbol, leg.amount, leg.usd)
        yield leg.source, _Lost(leg.time, leg.tx_hash, [leg.target], [paid])


def _by_asset(losses: list[_Lost]) -> list[Amount]:
    sums = add_amounts(each for lost in losses for each in lost.amounts)
    return sorted(sums, key=lambda each: -(each.usd or 0))


def _is_dust(paid: Amount) -> bool:
    """An unknown token that has no price counts as dust, since anyone can send one."""
    if paid.usd is not None:
        return paid.usd < POLICY.dust_usd
    return paid.asset not in DUST or Decimal(paid.amount) < DUST[paid.asset]
