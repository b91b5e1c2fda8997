"""The one shape that every provider and file is turned into."""

from msgspec import Struct

from ingest.address import ZERO_ADDRESS
from ingest.kinds import Kind as Kind

ETH = b""  # the asset of normal and internal transfers
PLAIN_GAS = 21_000  # what a payment uses if no code runs
DAY = 86_400  # seconds
MAX_BLOCK = 2**31 - 2


class Transfer(Struct, frozen=True, gc=False, cache_hash=True):
    """Addresses are 20 bytes and hashes 32. A creation's receiver is the new contract."""

    block: int
    timestamp: int
    tx_hash: bytes
    kind: Kind
    sender: bytes
    receiver: bytes
    asset: bytes  # see asset.py
    value: int
    failed: bool = False
    tx_index: int | None = None  # explorers lack it for internal rows
    gas_used: int | None = None  # this and the next four: normal rows only
    gas_price: int | None = None
    nonce: int | None = None
    has_calldata: bool | None = None
    memo: str | None = None  # see memo.py
    repeat: int = 0  # set by the store, to tell equal transfers of one transaction apart


def is_call(row: Transfer) -> bool:
    """Whether code may have run. If not, the transaction moved nothing but its own coin."""
    if row.kind != Kind.NORMAL:
        return True
    if row.gas_used:
        return row.gas_used != PLAIN_GAS or bool(row.has_calldata)
    return row.has_calldata is not False


def genesis_transfer(receiver: bytes, value: int, timestamp: int) -> Transfer:
    """An allocation of block 0. It has no transaction, so the address stands in for a hash."""
    tx_hash = receiver.rjust(32, b"\0")
    return Transfer(0, timestamp, tx_hash, Kind.NORMAL, ZERO_ADDRESS, receiver, ETH, value)
