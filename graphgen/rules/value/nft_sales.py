"""Who has the traced NFTs that were sold. A router may have bought one for another."""

from collections.abc import Iterable, Mapping, Sequence

from graphgen.rules.ordering import in_order
from graphgen.rules.subgraph import NftSale
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.state import TraceState
from graphgen.rules.value.history import Window
from ingest.address import ZERO_ADDRESS
from ingest.asset import is_nft
from ingest.transfer import Kind, Transfer

_SALES_LOOKED_INTO, _MOST_ROUTERS = 20, 3  # each holder costs a call


def find_sales(
    state: TraceState, paid_for: Iterable[Transfer], windows: Mapping[Window, Sequence[Move]]
) -> tuple[list[NftSale], list[Window]]:
    """Of the traced NFTs that were not bought back, and the blocks that tell who has them."""
    sold = [
        row
        for row in paid_for
        if is_nft(row.asset) and row.receiver != ZERO_ADDRESS and state.traced.get(row)
        if (seller := state.accounts.get(row.sender)) and seller.history.plan
        if row in seller.history.plan.sold
    ]
    latest: dict[tuple[bytes, bytes], int] = {}
    for row in state.traced if sold else ():
        latest[row.sender, row.asset] = max(latest.get((row.sender, row.asset), 0), row.block)
    sales, wanted = list[NftSale](), list[Window]()
    for row in in_order(r for r in sold if latest.get((r.receiver, r.asset), 0) <= r.block):
        holders = [row.receiver]
        while len(sales) < _SALES_LOOKED_INTO and len(holders) <= _MOST_ROUTERS:
            wanted.append(window := Window(holders[-1], (Kind(row.kind),), row.block, row.block))
            sent = (out for move in windows.get(window, ()) for out in move.sent)
            onward = {o.receiver for o in sent if (o.tx_hash, o.asset) == (row.tx_hash, row.asset)}
            if len(onward) != 1 or onward & {ZERO_ADDRESS, *holders}:
                break
            holders += onward
        sales.append(NftSale(row, holders[-1]))
    return sales, wanted
