"""Accounts for the traced value of each asset, exactly: what came in equals where it ended up."""

import decimal
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

import polars as pl

from graphgen.query.trail import EXACT, Trail, is_service, owner_of
from graphgen.store.records import Node

Service = tuple[str, str]  # the kind of stop, and its owner

SOURCES = {"left": "Left the seeds", "swapped": "Came back from swaps and refunds"}
FATES = {
    "exchange": "Reached exchanges",
    "unswept": "Left in deposit addresses",
    "mixer": "Went into mixers",
    "other": "Reached other stops",
    "held": "Not seen to move on",
    "unread": "Not followed further",
    "returned": "Went back to the seeds",
}


def _sums() -> defaultdict[str, Decimal]:
    return defaultdict(Decimal)


@dataclass
class Ledger:
    """Of one asset."""

    totals: defaultdict[str, Decimal] = field(default_factory=_sums)  # by source or fate; "paid"
    resting: dict[int, Decimal] = field(default_factory=dict)  # by node; negative: swapped in
    reached: defaultdict[Service, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    unswept: defaultdict[str, Decimal] = field(default_factory=_sums)  # by exchange


def fate_of(node: Node) -> str:
    """Of the traced value that stays at a node."""
    if node.role == "seed":
        return "returned"
    if node.stop:
        return {"exchange": "exchange", "mixer": "mixer", "deposit": "unswept"}.get(
            node.stop, "other"
        )
    return "held" if node.expanded and node.complete else "unread"


def service_of(node: Node) -> Service:
    return ("exchange" if node.stop == "deposit" else node.stop or "", owner_of(node))


def keep_ledgers(trail: Trail) -> dict[int, Ledger]:
    """One for each asset that has an edge."""
    ledgers = {asset: Ledger() for asset in trail.edges["asset"].unique().sort()}
    with decimal.localcontext(EXACT):
        from_services = _enter_seeds_and_services(trail, ledgers)
        for index, (node, moved) in enumerate(zip(trail.nodes, trail.moved, strict=True)):
            for asset, sums in moved.items() if node.role != "seed" else ():
                rest = sums.traced_in - from_services.get((index, asset), 0)
                if not is_service(node):
                    rest -= sums.traced_out
                if rest:
                    _enter_rest(ledgers[asset], index, node, rest)
    return ledgers


def _enter_seeds_and_services(
    trail: Trail, ledgers: dict[int, Ledger]
) -> dict[tuple[int, int], Decimal]:
    """Gives what services paid to each other node. That is traced only as the end of a swap."""
    hops, services = [n.hop for n in trail.nodes], [is_service(n) for n in trail.nodes]
    edges = trail.edges.select(
        "target",
        "asset",
        "exact_amount",
        "exact_traced",
        from_seed=trail.of_nodes(hops, "source", pl.Int64) == 0,
        to_seed=trail.of_nodes(hops, "target", pl.Int64) == 0,
        from_service=trail.of_nodes(services, "source", pl.Boolean),
    ).filter((pl.col("from_seed") != pl.col("to_seed")) | pl.col("from_service"))
    from_services: defaultdict[tuple[int, int], Decimal] = defaultdict(Decimal)
    for target, asset, amount, traced, from_seed, to_seed, from_service in edges.iter_rows():
        totals = ledgers[asset].totals
        if from_seed:
            totals["left"] += Decimal(amount)
        elif to_seed:
            totals["paid"] += Decimal(amount)
            totals["returned"] += 0 if from_service else Decimal(traced)
        else:
            from_services[target, asset] += Decimal(traced)
    return from_services


def _enter_rest(ledger: Ledger, index: int, node: Node, rest: Decimal) -> None:
    ledger.resting[index] = rest
    if rest < 0:
        ledger.totals["swapped"] -= rest
        return
    fate = fate_of(node)
    ledger.totals[fate] += rest
    if fate == "unswept":
        ledger.unswept[owner_of(node)] += rest
    elif node.stop:
        ledger.reached[service_of(node)] += rest
