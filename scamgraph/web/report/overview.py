"""The parts of the page that read without scripts: totals, services and notes."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import polars as pl

from graphgen.query.roles import DUST
from graphgen.query.trail import Trail
from graphgen.store.assets import Asset, exact
from scamgraph.web.report.ledger import FATES, Ledger, Service, service_of

_LEAST_MAIN_SHARE = 0.01
_FEES = Decimal("0.001")
_KINDS = ("exchange", "mixer", "bridge", "hub", "dex", "protocol", "token", "burn")


@dataclass(frozen=True)
class Reached:
    """What one service got of one asset."""

    symbol: str
    traced: str  # that reached its wallets
    unswept: str  # that stayed in its deposit addresses; 0 if no more than fees would explain


@dataclass
class ServiceRow:
    kind: str
    owner: str
    nodes: list[int] = field(default_factory=list)
    deposit_addresses: int = 0
    transfers: int = 0  # by which the trail enters it: sweeps are not among them
    reached: list[Reached] = field(default_factory=list)
    is_dust: bool = True  # next to no traced value, so not worth a call
    rank: float = 0


@dataclass(frozen=True)
class AssetTotals:
    index: int
    asset: Asset
    totals: dict[str, str]
    shares: dict[str, float]  # of each fate, in percent
    is_main: bool


def total_assets(trail: Trail, ledgers: dict[int, Ledger]) -> list[AssetTotals]:
    """Those that matter first. An asset that only passed between others has no totals."""
    worth = {
        index: _worth(trail.assets[index], max(t["paid"], t["left"] + t["swapped"]))
        for index, t in ((index, ledger.totals) for index, ledger in ledgers.items())
    }
    known = [value for index, value in worth.items() if trail.assets[index].id in DUST]
    least_main = max(known, default=0) * _LEAST_MAIN_SHARE
    found = []
    for index, ledger in ledgers.items():
        totals, asset = ledger.totals, trail.assets[index]
        whole = totals["left"] + totals["swapped"]
        if whole or totals["paid"]:
            shares = {fate: float(100 * totals[fate] / whole) for fate in FATES if totals[fate]}
            written = {name: exact(totals[name]) for name in ("paid", "left", "swapped", *FATES)}
            is_main = worth[index] >= least_main or asset.id not in DUST
            found.append(AssetTotals(index, asset, written, shares, is_main))
    return sorted(found, key=lambda each: (not each.is_main, -worth[each.index]))


def list_services(trail: Trail, ledgers: dict[int, Ledger]) -> list[ServiceRow]:
    """By kind, and then the largest first."""
    stops = [node.stop for node in trail.nodes]
    is_sweep = trail.of_nodes(stops, "source", pl.String).eq_missing("deposit")
    entering = np.bincount(trail.edges["target"].filter(~is_sweep), minlength=len(stops)).tolist()
    rows: dict[Service, ServiceRow] = {}
    for index, node in enumerate(trail.nodes):
        if node.role == "exit":
            row = rows.setdefault(service_of(node), ServiceRow(*service_of(node)))
            row.nodes.append(index)
            row.transfers += entering[index]
            row.deposit_addresses += node.stop == "deposit"
    for index, ledger in ledgers.items():
        asset, sums = (
            trail.assets[index],
            defaultdict[Service, list[Decimal]](lambda: [Decimal()] * 2),
        )
        for service, traced in ledger.reached.items():
            sums[service][0] = traced
        for owner, traced in ledger.unswept.items():
            sums["exchange", owner][1] = traced
        for service, (traced, unswept) in sums.items():
            row, dust = rows[service], DUST.get(asset.id, 0)
            notable = unswept if unswept >= dust + traced * _FEES else Decimal(0)
            row.reached.append(Reached(asset.symbol, exact(traced), exact(notable)))
            row.is_dust &= traced + unswept < dust
            row.rank = max(row.rank, _worth(asset, traced + unswept))
    entered = (row for row in rows.values() if row.transfers)
    return sorted(entered, key=lambda r: (r.is_dust, _KINDS.index(r.kind), -r.rank, r.owner))


def _worth(asset: Asset, amount: Decimal) -> float:
    """Only for putting things in order: multiples of what counts as dust."""
    return float(amount / DUST.get(asset.id, 1))
