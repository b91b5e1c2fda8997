"""Where an address's NFTs can matter, which is seldom."""

from collections.abc import Iterable, Sequence

from graphgen.rules.market import Market
from graphgen.rules.stops import Stops
from graphgen.rules.taint.account import NftNeed
from ingest.asset import is_nft
from ingest.transfer import PLAIN_GAS, Kind, Transfer


def paid_by_call(address: bytes, rows: Iterable[Transfer], stops: Stops) -> list[Transfer]:
    """The payments for which an NFT can have come back."""
    sent = (row for row in rows if row.sender == address and row.value and not row.failed)
    return [row for row in sent if not is_nft(row.asset) and stops.may_run_code(row)]


def with_nfts_needed(
    address: bytes, rows: Sequence[Transfer], need: NftNeed, stops: Stops
) -> Sequence[Transfer]:
    """The same rows, however many more were given."""
    if need == NftNeed.ALL or not any(is_nft(row.asset) for row in rows):
        return rows
    purchases = {row.tx_hash for row in paid_by_call(address, rows, stops) if need}
    return [row for row in rows if not is_nft(row.asset) or row.tx_hash in purchases]


def may_have_sent_nfts(address: bytes, rows: Sequence[Transfer], market: Market) -> bool:
    """A wallet parts with one only by a call of its own, which moves it or lets a market do so.

    Such a call moves no money, and is of no token. A contract needs no call of its own.
    """
    rows = [row for row in rows if not (row.failed or is_nft(row.asset))]
    own = [row for row in rows if row.sender == address]
    signed = [row for row in own if row.kind == Kind.NORMAL]
    if not signed:
        return any(row.receiver == address and _is_bare_call(row) for row in rows)
    paying = {row.tx_hash for row in own if row.value}
    tokens = {row.asset for row in rows if row.value}
    return any(
        _is_bare_call(row)
        and row.tx_hash not in paying
        and row.receiver != address  # a note to the world
        and not (row.receiver in tokens or row.receiver in market.listed)
        for row in signed
    )


def _is_bare_call(row: Transfer) -> bool:
    """Where calldata is not known, the gas tells."""
    has_data = row.has_calldata or (row.has_calldata is None and (row.gas_used or 0) > PLAIN_GAS)
    return row.kind == Kind.NORMAL and has_data and not row.value
