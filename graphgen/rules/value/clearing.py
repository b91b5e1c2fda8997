"""Why the traced value that some addresses were sent does not count against them."""

from collections.abc import Iterable, Mapping

from graphgen.rules.grounds import main_funder
from graphgen.rules.subgraph import NftSale
from graphgen.rules.taint.state import TraceState
from graphgen.rules.value.arrival import Arrival
from graphgen.rules.value.delivery import Delivery
from ingest.transfer import Transfer


def cleared(
    state: TraceState, delivery: Delivery, sold_nfts: Iterable[NftSale]
) -> dict[bytes, str]:
    found = {purchase.seller: "counterparty" for purchase in (*state.lost, *state.unsold)}
    found = {address: why for address, why in found.items() if not delivery.arrivals.get(address)}
    for row in delivery.conduits.paid_for:
        if state.traced.get(row) and not delivery.arrivals.get(row.receiver):
            found[row.receiver] = "counterparty"
    buyers = {sale.owner for sale in sold_nfts} & found.keys()
    found |= {buyer: "nft_buyer" for buyer in buyers if not delivery.arrivals.get(buyer)}
    weak, confirmed = _AfterWeakSteps(state), delivery.deposit_addresses.confirmed
    for address, arrivals in delivery.arrivals.items():
        if not arrivals or address in state.seeds:
            continue
        account = state.accounts.get(address)
        if all(row in delivery.collected and row.sender in confirmed for row in arrivals):
            found[address] = "swept_to"
        elif delivery.conduits.paid_for.issuperset(arrivals):  # a pool on the way of a swap
            found[address] = "counterparty"
        elif account and account.is_busy:
            found[address] = "busy"
        elif all(arrival.taint.unsold for arrival in arrivals.values()):
            found[address] = "unpriced"
        elif weak.brought_most_of(arrivals):
            found[address] = "weak_step"
    for address, outcome, _ in state.endings:
        if outcome == "returned" and not delivery.arrivals.get(address):
            found[address] = "refunded"
    return found


class _AfterWeakSteps:
    """The transfers whose main path has a weak step."""

    def __init__(self, state: TraceState) -> None:
        self._grounds = state.grounds
        self._has_any = any(grounds.rule.is_weak for grounds in state.grounds.values())
        self._known: dict[Transfer, bool] = {}

    def brought_most_of(self, arrivals: Mapping[Transfer, Arrival]) -> bool:
        if not self._has_any:
            return False
        signed = (a.taint.weight * (1 if self._is_weak(r) else -1) for r, a in arrivals.items())
        return sum(signed) > 0

    def _is_weak(self, row: Transfer) -> bool:
        path: dict[Transfer, None] = {}
        at: Transfer | None = row
        is_weak = False
        while at and at not in path and at in self._grounds and not is_weak:
            if at in self._known:
                is_weak = self._known[at]
                break
            path[at] = None
            grounds = self._grounds[at]
            is_weak, at = grounds.rule.is_weak, main_funder(grounds.funding).row
        self._known |= dict.fromkeys(path, is_weak)
        return is_weak
