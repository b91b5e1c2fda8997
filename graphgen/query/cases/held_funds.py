"""The money that still lies with a holder, and whether its issuer has frozen it."""

from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.store.assets import load_assets
from graphgen.store.records import StoredGraph
from graphgen.store.summary_records import Amount
from ingest.address import parse_address, to_hex
from ingest.issuers import freezable_tokens
from ingest.store.database import driver, stored_chain
from ingest.store.freezes import load_freezes

FreezeStatus = Literal["frozen", "not_frozen", "unknown"]
LEAST_FREEZABLE = 100  # whole tokens, each of which is a dollar

_STATUS: dict[bool | None, FreezeStatus] = {True: "frozen", False: "not_frozen", None: "unknown"}
# What lies at a deposit address is its exchange's to hold.
_HELD = """
SELECT address, asset, amount, usd FROM graph_outcomes JOIN graph_nodes USING (graph_id, address)
WHERE graph_id = %s AND outcome = 'held' AND stop IS NULL AND {} = ANY(%s)
"""


class HeldFunds(Struct, frozen=True):
    address: str
    asset: str
    symbol: str
    amount: str  # exact, in whole units
    usd: float | None
    is_unsent: bool  # a seed's own balance, and not traced value that reached it
    issuer: str | None  # who can freeze it, if anyone can
    status: FreezeStatus | None  # None if nobody can
    chain: str


def funds_held_by(db: Connection, graph: StoredGraph, holder: bytes) -> list[HeldFunds]:
    found = _read(db, graph, "address", [holder])
    return sorted(
        (one for one in found if one.address == to_hex(holder)), key=lambda one: -(one.usd or 0)
    )


def freezable_funds(db: Connection, graph: StoredGraph) -> list[HeldFunds]:
    """Those that are worth a request, the largest first."""
    tokens = [token for token in freezable_tokens(stored_chain(db)) if token in graph.assets]
    found = _read(db, graph, "asset", tokens)
    notable = (one for one in found if one.issuer and float(one.amount) >= LEAST_FREEZABLE)
    return sorted(notable, key=lambda one: (-float(one.amount), one.address, one.asset))


def _read(db: Connection, graph: StoredGraph, column: str, keys: list[bytes]) -> list[HeldFunds]:
    """The rows that have one of the keys, and all that lies at the seeds."""
    rows = driver(db).execute(_HELD.format(column), [graph.id, keys]).fetchall() if keys else []
    assets = load_assets(db, {row[1] for row in rows})
    held = [
        (holder, Amount(own.id, own.symbol, own.amount(int(units)), usd and round(usd, 2)), False)
        for holder, asset, units, usd in rows
        for own in [assets[asset]]
    ]
    held += [(parse_address(s.address), a, True) for s in graph.summary.at_seeds for a in s.amounts]
    chain = stored_chain(db)
    tokens = {to_hex(a): one for a, one in freezable_tokens(chain).items()}
    answers = load_freezes(db, {h for h, own, _ in held if own.asset in tokens}, graph.tip.number)
    found = []
    for holder, own, is_unsent in held:
        issuer, status = None, None
        if token := tokens.get(own.asset):
            issuer, status = token.issuer, _STATUS[answers.get((holder, parse_address(own.asset)))]
        figures = own.asset, own.symbol, own.amount, own.usd
        found.append(HeldFunds(to_hex(holder), *figures, is_unsent, issuer, status, chain.name))
    return found
