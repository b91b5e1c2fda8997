"""Turns what a user has typed of a link into the transfers that it ties together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphgen.crawl.across.site import Site
from graphgen.crawl.across.sites import Sites
from graphgen.crawl.thefts import look_up
from graphgen.query.outcomes.departures import TracedEdge, edges_of_transactions, traced_edges
from graphgen.rules.grounds import Rule
from graphgen.rules.ordering import identity
from graphgen.rules.pairing import Valued, comes_in_time, rate, share_out
from graphgen.rules.policy import POLICY
from graphgen.rules.ties import Sequel, UserLink
from graphgen.store.cases import other_parts
from graphgen.store.records import StoredGraph
from ingest.address import ADDRESS_PATTERN, HASH_PATTERN, ZERO_ADDRESS, to_hex
from ingest.chains import Chain, parse_chain
from ingest.errors import InputError
from ingest.providers.serving import who_serves
from ingest.transfer import Transfer

_FOR_EVER = 2**40  # seconds
# In turn: the first that finds any says what an address stands for.
_OF_ADDRESS = (
    "receiver = %(at)s AND role = 'exit' AND NOT is_sweep",
    "sender = %(at)s AND role = 'exit' AND NOT is_sweep",
    "receiver = %(at)s",
)


class End(NamedTuple):
    """As it is typed: an address, a transaction's hash or both, perhaps after a chain's name."""

    chain: Chain | None
    tx_hash: bytes | None
    address: bytes | None

    @classmethod
    def parse(cls, typed: str) -> "End":
        words = [word.strip() for word in typed.strip().lower().split(":")]
        chain = parse_chain(words.pop(0)) if words[1:] and not words[0].startswith("0x") else None
        tx_hash, address = (
            bytes.fromhex(words.pop(0)[2:]) if words and pattern.fullmatch(words[0]) else None
            for pattern in (HASH_PATTERN, ADDRESS_PATTERN)
        )
        if words:
            raise InputError(
                f"{typed[:120]!r} is no end of a link. Give an address, a transaction's hash or "
                "HASH:ADDRESS, with a chain before it if need be, as in arbitrum:0x…"
            )
        return cls(chain, tx_hash, address)

    def __str__(self) -> str:
        named = [to_hex(part) for part in (self.tx_hash, self.address) if part]
        return ":".join([self.chain.name, *named] if self.chain else named)


async def resolve_link(
    sites: Sites, home: StoredGraph, source: End, target: End, note: str
) -> UserLink:
    """Raises `InputError` unless some traced money fits it."""
    store = sites.home.builder.store
    graphs = {own.chain(): graph for own, graph in [(store, home), *other_parts(store, home)]}
    taken = [sequel for link in home.spec.ties.links for sequel in link.sequels]
    origin, edges = await _departures(sites, graphs, source)
    if (site := await sites.open(chain := target.chain or origin.chain)) is None:
        raise InputError(who_serves(chain))
    left = dict.fromkeys((await origin.valued([edge.row for edge in edges])).values(), 1.0)
    for sequel in taken:
        for one in left:
            if (sequel.from_chain, identity(sequel.departure)) == (one.chain_id, identity(one.row)):
                left[one] -= sequel.share
    if max(left.values()) < 1e-9:
        raise InputError(f"All the traced money of {source} has a link already.")
    inflows = (one.sequel for graph in graphs.values() for one in graph.spec.ties.inflows)
    claimed = {identity(one.arrival) for one in (*taken, *inflows) if one.to_chain == chain.id}
    arrivals = await _arrivals(site, target, list(left))
    if there := graphs.get(chain):
        with site.builder.store.transaction() as db:
            traced = edges_of_transactions(db, there, [one.row for one in arrivals])
        claimed |= {identity(edge.row) for edge in traced}
    sequels: list[Sequel] = []
    for arrival in arrivals:
        earlier = {
            one: share for one, share in left.items() if comes_in_time(one, arrival, _FOR_EVER)
        }
        if identity(arrival.row) not in claimed:
            sequels += share_out(earlier, arrival, Rule.LINK)
            left |= earlier
    if not sequels:
        raise InputError(
            f"{target} has no receipt on {chain.title} that comes after {source}, fits it, and is "
            "not traced already. Name the transaction, or another chain as in arbitrum:0x…"
        )
    return UserLink(str(source), str(target), note, tuple(sequels))


async def _departures(
    sites: Sites, graphs: Mapping[Chain, StoredGraph], source: End
) -> tuple[Site, list[TracedEdge]]:
    """Of a transaction, its last traced transfers. Of an address, those that end at or by it."""
    for chain, graph in graphs.items():
        if source.chain in (None, chain) and (site := await sites.open(chain)):
            with site.builder.store.transaction() as db:
                if source.tx_hash:
                    edges = traced_edges(db, graph, "tx_hash = %(of)s", of=source.tx_hash)
                    payers = {edge.row.sender for edge in edges}
                    last = [edge for edge in edges if edge.row.receiver not in payers] or edges[-1:]
                    named = [edge for edge in edges if edge.row.receiver == source.address]
                    edges = named if source.address else last
                else:
                    found = (traced_edges(db, graph, one, at=source.address) for one in _OF_ADDRESS)
                    edges = next(filter(None, found), [])
            if edges:
                return site, edges
    raise InputError(f"No traced money of this case went by {source}.")


async def _arrivals(site: Site, target: End, departures: Sequence[Valued]) -> list[Valued]:
    """Of an address: what the same service paid it or, failing that, what is of the same size."""
    address, start = target.address, min(one.row.timestamp for one in departures)
    period = int(start - POLICY.clock_seconds), _FOR_EVER
    if target.tx_hash:
        rows = (await look_up(site.builder, target.tx_hash)).transfers
        address = address or await _main_payee(site, rows, target)
        period = rows[0].timestamp, rows[0].timestamp
    assert address
    rows = (await site.receipts(address, [period])).rows
    paid = (await site.valued([r for r in rows if target.tx_hash in (None, r.tx_hash)])).values()
    real = [one for one in paid if one.money or one.usd]
    if target.tx_hash:
        return sorted(real or paid, key=lambda one: -(one.usd or 0))
    services = {(one.chain_id, one.row.receiver) for one in departures}
    return [one for one in real if (one.chain_id, one.row.sender) in services] or [
        one
        for one in real
        if any(abs(1 - (rate(departure, one) or 0)) <= POLICY.fit_share for departure in departures)
    ]


async def _main_payee(site: Site, rows: Sequence[Transfer], target: End) -> bytes:
    """Who kept most, which is not the relayer that took a fee."""
    moved = [row for row in rows if row.value and not row.failed and row.receiver != ZERO_ADDRESS]
    payers = {row.sender for row in moved}
    kept = (await site.valued([row for row in moved if row.receiver not in payers])).values()
    is_comparable = len({one.row.asset for one in kept}) == 1
    sizes = sorted(
        ((one.amount if is_comparable else one.usd or 0), one.row.receiver) for one in kept
    )
    if not sizes:
        raise InputError(f"The transaction {target} paid nobody.")
    (most, payee), others = sizes[-1], [size for size, to in sizes if to != sizes[-1][1]]
    if others and others[-1] * POLICY.fair_rate >= most:
        raise InputError(f"The transaction {target} paid several. Name one, as in HASH:ADDRESS.")
    return payee
