"""The parts of the page that read without scripts: totals, services and notes."""

from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

from graphgen.assets import Asset
from scamgraph.report.ledger import FATES, Ledger, Service, service_of
from scamgraph.report.trail import Trail
from scamgraph.show.standing import DUST, exact

_KINDS = ("exchange", "mixer", "bridge", "hub", "dex", "token", "burn")


@dataclass(frozen=True)
class Reached:
    """What one service got of one asset."""

    symbol: str
    traced: str  # that reached its wallets
    unswept: str  # that stayed in its deposit addresses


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
    addresses: dict[str, int]
    is_dust: bool


def total_assets(trail: Trail, ledgers: dict[int, Ledger]) -> list[AssetTotals]:
    """Those that matter first. An asset that only passed between others has no totals."""
    found = []
    for index, ledger in ledgers.items():
        totals, asset = ledger.totals, trail.assets[index]
        whole = totals["left"] + totals["swapped"]
        if whole or totals["paid"]:
            shares = {fate: float(100 * totals[fate] / whole) for fate in FATES if totals[fate]}
            written = {name: exact(totals[name]) for name in ("paid", "left", "swapped", *FATES)}
            is_dust = max(whole, totals["paid"]) < DUST.get(asset.id, 0)
            found.append(AssetTotals(index, asset, written, shares, ledger.addresses, is_dust))
    return sorted(found, key=lambda each: (each.is_dust, -_worth(each.asset, each.totals["left"])))


def list_services(trail: Trail, ledgers: dict[int, Ledger]) -> list[ServiceRow]:
    """By kind, and then the largest first."""
    rows: dict[Service, ServiceRow] = {}
    for index, node in enumerate(trail.nodes):
        if node.role == "exit":
            row = rows.setdefault(service_of(node), ServiceRow(*service_of(node)))
            row.nodes.append(index)
            row.transfers += sum(sums.transfers_in for sums in trail.moved[index].values())
            if node.stop == "deposit":
                row.deposit_addresses += 1
                row.transfers -= sum(sums.transfers_out for sums in trail.moved[index].values())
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
            row = rows[service]
            row.reached.append(Reached(asset.symbol, exact(traced), exact(unswept)))
            row.is_dust &= traced + unswept < DUST.get(asset.id, 0)
            row.rank = max(row.rank, _worth(asset, traced + unswept))
    return sorted(rows.values(), key=lambda r: (r.is_dust, _KINDS.index(r.kind), -r.rank, r.owner))


def _worth(asset: Asset, amount: Decimal | str) -> float:
    """Only for putting things in order: multiples of what counts as dust."""
    return float(Decimal(amount) / DUST.get(asset.id, 1))
