"""Puts what the trails of the `value` strategy have found together, as a graph."""

from collections.abc import Sequence, Set

from graphgen.rules.ordering import in_order
from graphgen.rules.policy import POLICY
from graphgen.rules.stops import HUB
from graphgen.rules.subgraph import Reach, Subgraph, still_at_seeds
from graphgen.rules.value.clearing import cleared
from graphgen.rules.value.history import mirror
from graphgen.rules.value.nft_sales import find_sales
from graphgen.rules.value.trail import Trail
from graphgen.rules.value.vaults import VAULT
from ingest.transfer import Transfer

_CIRCLING = "Money circles among some addresses, and the trace does not settle."
_CAPPED = (
    "The limit on addresses to read (--max-addresses) hides {share:.0%} of the money. Raise it, or "
    "leave it out."
)


def assemble(
    trails: Sequence[Trail],
    controls: Set[bytes],
    of_seeds: Sequence[Transfer],
    of_controls: Sequence[Transfer],
) -> Subgraph:
    """The first trail goes forward, and any other back."""
    forward, *back = trails
    context, state, delivery = forward.context, forward.tracing.state, forward.tracing.delivery
    # A theft is an edge even in a token whose logs prove nothing otherwise.
    of_seeds = [*of_seeds, *(row for row in state.fresh if row.receiver in context.seeds)]
    hops: dict[bytes, int] = {}
    for trail in trails:
        for row, hop in trail.tracing.delivery.hops.items():
            hops[row.receiver] = min(hops.get(row.receiver, hop), hop)
    sellers = {p.seller: delivery.hops.get(p.payment, 1) for p in (*state.lost, *state.unsold)}
    upstream = [mirror(row) for trail in back for row in trail.tracing.delivery.hops]
    arrivals = (row for row in context.ties.arrivals if row in delivery.hops)
    paying_out = {r.sender: delivery.hops[r] for r in arrivals if r.sender not in hops}
    reach = Reach(
        context.seeds.keys(),
        paying_out | sellers | hops | {row.sender: 1 for row in of_seeds},
        set(),
        {row.receiver for row in delivery.hops} | sellers.keys(),
        {row.sender for row in upstream},
        controls,
        {end for row in of_controls for end in (row.sender, row.receiver)},
    )
    stops = {address: HUB for trail in trails for address in trail.hubs}
    stops |= delivery.deposit_addresses.confirmed | dict.fromkeys(delivery.vaults, VAULT)
    sold, _ = find_sales(state, delivery.conduits.paid_for, context.windows)
    return Subgraph(
        list(reach.places(stops | context.stops.by_label)),
        in_order({*delivery.hops, *upstream, *of_seeds, *of_controls}),
        state.traced,
        state.endings,
        {*controls}.union(*(trail.followed.keys() - trail.hubs.keys() for trail in trails)),
        still_at_seeds(state),
        dict.fromkeys(paying_out, "paid_out") | cleared(state, delivery, sold),
        forward.leads,
        context.min_traced_usd,
        passed={row: taint.unblended() for row, taint in delivery.departed.items()},
        grounds=state.grounds,
        fresh=state.fresh,
        unsold=state.unsold,
        problems=_problems(trails),
        sold_nfts=sold,
    )


def hidden_by_cap(trail: Trail) -> dict[bytes, float]:
    """The share of the money that a raised least sum leaves at each address, if it is much."""
    usual, endings = trail.context.options.min_traced, trail.tracing.state.endings
    if trail.context.min_traced_usd <= usual:
        return {}
    hidden = dict(trail.tracing.delivery.conduits.unlooked)
    for (address, outcome, _), taint in endings.items():
        if outcome == "small" and trail.weights[address] >= usual:
            hidden[address] = hidden.get(address, 0) + taint.weight
    whole = sum(taint.weight for taint in endings.values())
    is_much = sum(hidden.values()) > whole * POLICY.notable_share
    return {address: weight / whole for address, weight in hidden.items()} if is_much else {}


def _problems(trails: Sequence[Trail]) -> dict[bytes, str]:
    if any(trail.circles for trail in trails):
        return dict.fromkeys(trails[0].context.seeds or trails[0].followed, _CIRCLING)
    hidden = hidden_by_cap(trails[0])
    return dict.fromkeys(hidden, _CAPPED.format(share=sum(hidden.values())))
