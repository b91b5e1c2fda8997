"""Who gave each seed and main mule the coin for its first transaction. That is only a lead."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from graphgen.query.nodes import read_nodes
from graphgen.query.parties import read_parties
from graphgen.query.roles import MULE, RECIPIENT
from graphgen.store.assets import load_assets
from graphgen.store.records import StoredGraph
from graphgen.store.scope import read_transfers
from ingest.address import to_hex
from ingest.kinds import COIN_KINDS
from ingest.labels.stops import load_stops
from ingest.store.coverage import find_gaps
from ingest.store.database import driver
from ingest.store.verdicts import State, load_checks
from ingest.store.writer import COLUMNS
from ingest.transfer import ETH, PLAIN_GAS, Kind, Transfer

MAIN_MULES = 10
_CANDIDATES, _FIRST_RECEIPTS = 100, 200
_USUAL_FEE = PLAIN_GAS * 10**9  # for an address that has signed nothing yet

_LARGEST = """
SELECT receiver FROM graph_edges JOIN graph_nodes AS node USING (graph_id)
WHERE graph_id = %s AND node.address = receiver AND role = 'relay' AND traced > 0
GROUP BY 1 ORDER BY sum(traced_usd) DESC NULLS LAST, sum(traced) DESC, 1 LIMIT %s
"""
_FIRST = f"""
SELECT found.* FROM unnest(%(addresses)b::bytea[]) AS address, LATERAL (
    SELECT {COLUMNS} FROM transfers
    WHERE {{wanted}} AND block <= %(last)s ORDER BY block, tx_index, kind LIMIT %(most)s
) AS found
"""
_SIGNED = _FIRST.format(wanted=f"sender = address AND kind = {Kind.NORMAL.value}")
_RECEIVED = _FIRST.format(
    wanted="receiver = address AND sender <> address AND asset = '' AND value > 0 AND NOT failed"
)
_TRACED = """
SELECT receiver, tx_hash FROM graph_edges
WHERE graph_id = %s AND receiver = ANY(%b) AND traced > 0 AND asset = ''
"""


class GasPayment(Struct, frozen=True):
    payer: str
    owner: str | None  # of the payer, if it is a listed service
    stop: str | None  # and its kind: an exchange knows which customer withdrew
    tx_hash: str
    block: int
    time: datetime
    amount: str
    symbol: str


class FirstGas(Struct, frozen=True):
    address: str
    role: Literal["seed", "mule", "holder"]
    # `traced`: out of the traced money itself. `none`: it was never paid enough coin.
    answer: Literal["lead", "traced", "none", "unread"]
    payment: GasPayment | None


def read_first_gas(db: Connection, graph: StoredGraph) -> list[FirstGas]:
    """From the store. Those that an exchange paid come first, and then the other leads."""
    roles: dict[bytes, Literal["seed", "mule", "holder"]] = {
        node.address: "seed" for node in read_nodes(db, graph, "role = 'seed'")
    }
    roles |= dict([*_main_mules(db, graph)][:MAIN_MULES])
    asked = {"addresses": list(roles), "last": graph.last_block}
    signed = {row.sender: row for row in read_transfers(db, _SIGNED, asked | {"most": 1})}
    received: dict[bytes, list[Transfer]] = {address: [] for address in roles}
    for receipt in read_transfers(db, _RECEIVED, asked | {"most": _FIRST_RECEIPTS}):
        received[receipt.receiver].append(receipt)
    traced = set(driver(db).execute(_TRACED, [graph.id, list(roles)]).fetchall())
    read_to, stops, coin = (
        _read_to(db, graph, list(roles)),
        load_stops(db),
        load_assets(db, ())[ETH],
    )
    found = []
    for address, role in roles.items():
        row = _paid_for(signed.get(address), received[address])
        if read_to[address] < (row.block if row else graph.last_block):
            found.append(FirstGas(to_hex(address), role, "unread", None))
        elif row is None:
            found.append(FirstGas(to_hex(address), role, "none", None))
        else:
            stop = next(iter(stops.get(row.sender, ())), None)
            payment = GasPayment(
                to_hex(row.sender),
                stop.owner if stop else None,
                stop.kind if stop else None,
                to_hex(row.tx_hash),
                row.block,
                datetime.fromtimestamp(row.timestamp, UTC),
                coin.amount(row.value),
                coin.symbol,
            )
            is_loot = (address, row.tx_hash) in traced
            found.append(FirstGas(to_hex(address), role, "traced" if is_loot else "lead", payment))
    return sorted(found, key=lambda one: (not exchange_of(one), one.answer != "lead"))


def exchange_of(gas: FirstGas) -> str | None:
    """The exchange that can be asked about it."""
    payment = gas.payment
    return payment.owner if payment and (gas.answer, payment.stop) == ("lead", "exchange") else None


def _main_mules(
    db: Connection, graph: StoredGraph
) -> Iterator[tuple[bytes, Literal["mule", "holder"]]]:
    """By the traced dollars that they got. One that the graph clears is left in peace."""
    largest = [address for (address,) in driver(db).execute(_LARGEST, [graph.id, _CANDIDATES])]
    parties = {party.address: party for party in read_parties(db, graph, largest)}
    for address in largest:
        party = parties[to_hex(address)]
        if party.standing == MULE.title:
            yield address, "mule"
        elif party.standing == RECIPIENT.title and party.expanded and not party.name:
            yield address, "holder"


def _paid_for(first: Transfer | None, receipts: Sequence[Transfer]) -> Transfer | None:
    """The receipt that made the fee affordable. So a stranger's earlier dust does not count."""
    fee = _USUAL_FEE
    if first and first.gas_used and first.gas_price is not None:
        fee = first.gas_used * first.gas_price
    before = [row for row in receipts if not first or row.block <= first.block]
    sums = accumulate(row.value for row in before)
    return next((row for row, total in zip(before, sums, strict=True) if total >= fee), None)


def _read_to(db: Connection, graph: StoredGraph, addresses: list[bytes]) -> dict[bytes, int]:
    """The block up to which each one's coin is known. A balance that adds up shows that too."""
    gaps = find_gaps(db, addresses, COIN_KINDS, 0, graph.last_block, None)
    checks = load_checks(db, addresses)
    ends = {}
    for address in addresses:
        check = checks.get(address)
        adds_up = check and check.verdict.state == State.CHECKED
        lacking = (g for g in gaps.get(address, ()) if not (adds_up and g.kind == Kind.INTERNAL))
        ends[address] = min((gap.first - 1 for gap in lacking), default=graph.last_block)
    return ends
