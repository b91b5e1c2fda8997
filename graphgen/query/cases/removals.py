"""Why each transfer that a graph has lost was taken out of it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from graphgen.store.records import GraphSpec, Node
from ingest.address import to_hex
from ingest.store.database import driver
from ingest.transfer import Transfer

_NO_LONGER_STORED = """
SELECT place - 1 FROM unnest(%s::bytea[], %s::int[], %s::bytea[], %s::bytea[], %s::numeric[])
     WITH ORDINALITY AS lost (sender, block, tx_hash, receiver, value, place)
WHERE NOT EXISTS (
    SELECT FROM transfers AS t
    WHERE (t.sender, t.block, t.tx_hash, t.receiver, t.value)
        = (lost.sender, lost.block, lost.tx_hash, lost.receiver, lost.value) AND NOT t.failed)
"""
_STOPS = {
    "hub": "a hub, an address too busy to follow",
    "deposit": "a deposit address",
    "exchange": "an exchange",
}


class Cause(NamedTuple):
    address: str | None
    reason: str


VANISHED = Cause(
    None,
    "The history no longer has the transfer that led there: a reorg, a provider's correction or "
    "an undone import took it away.",
)
NEW_RULES = Cause(
    None,
    "This release traces by new rules, under which evidence must be in proportion to the sum and "
    "dollars need backing. They give no grounds for it.",
)
UNREACHED = Cause(None, "The seeds' money no longer gets there in a sum that is followed.")


def explain_removals(
    db: Connection,
    removed: Sequence[Transfer],
    nodes: Mapping[bytes, Node],
    dropped_seeds: Mapping[bytes, Cause],
    otherwise: Cause,
) -> list[Cause]:
    """`removed` is in the order of time, so that a cause passes down the trail that it cut off."""
    fields = ("sender", "block", "tx_hash", "receiver", "value")
    columns = [[getattr(row, field) for row in removed] for field in fields]
    gone = {place for (place,) in driver(db).execute(_NO_LONGER_STORED, columns)} if removed else ()
    causes: list[Cause] = []
    cut_off: dict[bytes, Cause] = {}
    for place, row in enumerate(removed):
        sender, dropped = nodes.get(row.sender), dropped_seeds.keys() & {row.sender, row.receiver}
        if place in gone:
            cause = VANISHED
        elif dropped:
            cause = dropped_seeds[min(dropped)]
        elif sender and sender.stop:
            cause = now_a_stop(sender)
        else:
            cause = cut_off.get(row.sender, otherwise)
        causes.append(cause)
        cut_off.setdefault(row.receiver, cause)
    return causes


def no_longer_a_seed(seed: bytes, spec: GraphSpec) -> Cause:
    address = to_hex(seed)
    if not spec.theft_records:
        return Cause(address, f"The lists no longer make {address} a seed.")
    victims = {victim.address for theft in spec.theft_records for victim in theft.victims}
    part = "a victim of the theft" if address in victims else "not shown to be one of the thieves"
    return Cause(address, f"{address} was a seed only as the transaction paid it. It is {part}.")


def now_a_stop(node: Node) -> Cause:
    what = _STOPS.get(node.stop or "", f"a stop ({node.stop})")
    address, owner = to_hex(node.address), f" ({node.owner})" if node.owner else ""
    return Cause(address, f"The trail now ends at {address}, which is {what}{owner}.")
