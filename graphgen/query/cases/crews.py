"""Groups the seeds whose money met at a deposit address, or in one collector's hands."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from msgspec import Struct
from psycopg.rows import namedtuple_row
from sqlalchemy import Connection

from graphgen.query.nodes import read_nodes
from graphgen.query.roles import DUST, has_good_name
from graphgen.rules.policy import POLICY
from graphgen.rules.taint.amounts import is_diluted
from graphgen.store.assets import Asset, load_assets
from graphgen.store.records import Node, StoredGraph
from ingest.address import to_hex
from ingest.store.database import driver

Mix = Mapping[bytes, float]  # each seed's share of a sum; never changed, so sums share it
_FAINT = 1e-6  # a share below this is dropped, which keeps mixes small

_EDGES = """
SELECT sender, receiver, asset, value::float8, traced::float8, traced_usd, tx_hash, kind
FROM graph_edges WHERE graph_id = %s AND (traced > 0 OR receiver = ANY(%s)) ORDER BY position
"""
_HELD = """
SELECT address, asset, amount::float8 FROM graph_outcomes WHERE graph_id = %s AND outcome = 'held'
"""


class Share(Struct, frozen=True):
    seed: str
    usd: float | None  # on the days of arrival; None if none of it has a price


class Ground(Struct, frozen=True):
    """An address that got a real, undiluted sum from each of several seeds."""

    address: str
    kind: str  # deposit, collector or seed
    owner: str | None  # the exchange of a deposit address
    shares: list[Share]


class Crew(Struct, frozen=True):
    seeds: list[str]
    grounds: list[Ground]


def seed_crews(db: Connection, graph: StoredGraph) -> list[Crew]:
    """The graph's crews, the largest first. A seed that works alone is in none."""
    server = driver(db)
    nodes = {node.address: node for node in read_nodes(db, graph)}
    seeds = [address for address, node in nodes.items() if node.role == "seed"]
    if len(seeds) < 2:
        return []
    rows: Iterable[Any] = server.cursor(row_factory=namedtuple_row, binary=True).execute(
        _EDGES, [graph.id, seeds]
    )
    edges = [row for row in rows if row.sender in nodes and row.receiver in nodes]
    held = {row[:2]: row[2] for row in server.execute(_HELD, [graph.id], binary=True)}
    meetings = _Meetings(nodes, _collectors(nodes, edges, held), load_assets(db, graph.assets))
    for _, transaction in groupby(edges, attrgetter("tx_hash")):
        meetings.follow(list(transaction))
    return _join(meetings.grounds())


def _collectors(
    nodes: Mapping[bytes, Node], edges: Iterable[Any], held: Mapping[tuple[bytes, bytes], float]
) -> set[tuple[bytes, bytes]]:
    """Addresses that kept most of an asset's traced value undiluted, each with that asset.

    One that was not read whole could be a service. So could a contract that pays on at once.
    """
    came, undiluted = defaultdict[tuple[bytes, bytes], float](float), defaultdict(float, held)
    paid_in = {}
    for edge in edges:
        came[edge.receiver, edge.asset] += edge.traced
        paid_in[edge.receiver, edge.asset] = edge.tx_hash
        is_at_once = paid_in.get((edge.sender, edge.asset)) == edge.tx_hash
        if not is_diluted(edge.traced, edge.value) and not is_at_once:
            undiluted[edge.sender, edge.asset] += edge.traced
    return {
        key
        for key, traced in came.items()
        if _may_collect(nodes[key[0]]) and 2 * undiluted[key] >= traced
    }


def _may_collect(node: Node) -> bool:
    is_read = node.expanded and node.complete
    return is_read and not (node.stop or node.cleared or has_good_name(node))


class _Meetings:
    """Carries each seed's share along the undiluted transfers, and notes where it arrives."""

    def __init__(
        self,
        nodes: Mapping[bytes, Node],
        collectors: set[tuple[bytes, bytes]],
        assets: Mapping[bytes, Asset],
    ) -> None:
        self._nodes, self._collectors, self._assets = nodes, collectors, assets
        self._pools: dict[tuple[bytes, bytes], tuple[float, Mix]] = {}
        self._uncollected: set[tuple[bytes, bytes]] = set()  # where the shares are lost
        self._owed = defaultdict[tuple[bytes, bytes], float](float)  # to the payers of seeds
        self._arrived: defaultdict[bytes, dict[bytes, float]] = defaultdict(dict)  # in dollars
        self._priced = defaultdict[tuple[bytes, bytes], float](float)  # by address and seed

    def follow(self, transaction: Sequence[Any]) -> None:
        at_once: dict[bytes, Mix] = {}  # what each address was paid in this transaction
        traded = {(edge.receiver, edge.sender) for edge in transaction}
        for edge in transaction:
            receiver = self._nodes[edge.receiver]
            if receiver.role == "seed":
                self._owed[edge.sender, edge.asset] += edge.value - edge.traced
            if not edge.traced:
                continue
            own = self._spend(edge)
            mix = own or at_once.get(edge.sender)
            if not mix or is_diluted(edge.traced, edge.value):
                continue
            at_once[edge.receiver] = mix
            is_trade = (edge.sender, edge.receiver) in traded
            if not is_trade:
                self._arrive(edge, receiver, mix)

    def _spend(self, edge: Any) -> Mix | None:
        key = edge.sender, edge.asset
        sender = self._nodes[edge.sender]
        if sender.role == "seed":
            return {edge.sender: 1.0}
        if sender.stop or key in self._uncollected:
            return None
        units, mix = self._pools.get(key, (0, {}))
        self._pools[key] = max(units - edge.traced, 0), mix
        if edge.traced <= units * (1 + _FAINT):
            return mix
        # What it holds beyond that has come back to it, from a swap or a protocol.
        overall = self._overall(edge.sender)
        return _blend(units, mix, edge.traced - units, overall)[1] if overall else mix

    def _overall(self, address: bytes) -> Mix:
        """Each seed's share of all that the address has collected, in any asset."""
        arrived = self._arrived.get(address, {})
        total = sum(arrived.values())
        return {seed: usd / total for seed, usd in arrived.items() if usd}

    def _arrive(self, edge: Any, receiver: Node, mix: Mix) -> None:
        key = edge.receiver, edge.asset
        refund = min(self._owed.get(key, 0), edge.traced)
        if refund:
            self._owed[key] -= refund
        units = edge.traced - refund
        is_collector = key in self._collectors
        if not is_collector:
            self._uncollected.add(key)
        if not units or not (is_collector or receiver.role == "seed" or receiver.stop == "deposit"):
            return
        if is_collector:
            self._pools[key] = _blend(*self._pools.get(key, (0, mix)), units, mix)
        worth, arrived = self._worth(edge) * units / edge.traced, self._arrived[edge.receiver]
        for seed, share in mix.items():
            arrived[seed] = arrived.get(seed, 0) + worth * share
            if edge.traced_usd:
                self._priced[edge.receiver, seed] += worth * share

    def _worth(self, edge: Any) -> float:
        """With no price, a well-known asset still tells a real sum from dust. No other does."""
        asset = self._assets[edge.asset]
        if edge.traced_usd is not None or asset.id not in DUST:
            return float(edge.traced_usd or 0)
        return float(POLICY.dust_usd * edge.traced / 10**asset.decimals / float(DUST[asset.id]))

    def grounds(self) -> list[Ground]:
        found = []
        for address, arrived in sorted(self._arrived.items()):
            node = self._nodes[address]
            shares = [
                Share(to_hex(seed), round(self._priced.get((address, seed), 0), 2) or None)
                for seed, usd in sorted(arrived.items())
                if usd >= POLICY.dust_usd and seed != address
            ]
            kind = "seed" if node.role == "seed" else node.stop or "collector"
            if len(shares) + (kind == "seed") > 1:
                ground = Ground(to_hex(address), kind, node.owner, shares)
                found.append(((kind == "deposit", node.hop or 0), ground))
        return [ground for _, ground in sorted(found, key=itemgetter(0))]


def _blend(held: float, old: Mix, units: float, new: Mix) -> tuple[float, Mix]:
    total = held + units
    if not held or old == new:
        return total, new
    shares = {s: (old.get(s, 0) * held + new.get(s, 0) * units) / total for s in {*old, *new}}
    return total, {seed: share for seed, share in shares.items() if share >= _FAINT}


def _join(grounds: Sequence[Ground]) -> list[Crew]:
    """Takes the nearest grounds first. A collector that joins nobody new is not listed."""
    crew_of: dict[str, set[str]] = {}
    kept = []
    for ground in grounds:
        seeds = [share.seed for share in ground.shares] + [ground.address] * (ground.kind == "seed")
        largest = max((crew_of.setdefault(seed, {seed}) for seed in seeds), key=len)
        if ground.kind == "deposit" or not largest.issuperset(seeds):
            kept.append(ground)
        for seed in seeds:
            if seed not in largest:
                largest |= crew_of[seed]
                crew_of |= dict.fromkeys(crew_of[seed], largest)
    by_crew = defaultdict(list)
    for ground in kept:
        by_crew[min(crew_of[ground.shares[0].seed])].append(ground)
    crews = [Crew(sorted(crew_of[first]), own) for first, own in by_crew.items()]
    return sorted(crews, key=lambda crew: (-len(crew.seeds), crew.seeds))
