"""Proves by an address's balance that the histories left unread hold nothing of its coin.

Every transaction costs its sender gas, so an unchanged balance means that none was sent, unless
just that sum came in meanwhile. Traced money that does so shows in its payer's history. For the
rest, every history is read again from time to time.
"""

from collections.abc import Sequence
from zlib import crc32

from ingest.store.balances import Balance
from ingest.transfer import Kind, Transfer, is_call

# Since this fork any account can be given code, by an authorisation that leaves no row.
_DELEGATION_TIME = 1_746_612_311
_EMPTIED = 10**15  # wei
_TRUSTED_BLOCKS = 100_000  # two weeks on mainnet


def is_overdue(address: bytes, unread_blocks: int) -> bool:
    """Addresses come due on different days, so that no refresh has to read them all."""
    return unread_blocks > _TRUSTED_BLOCKS + crc32(address) % _TRUSTED_BLOCKS


def shows_code(address: bytes, rows: Sequence[Transfer]) -> bool:
    """Of its normal and internal transfers. Code must be read, whatever the balance."""
    return any(
        row.sender == address
        if row.kind == Kind.INTERNAL
        else row.sender != address and is_call(row)
        for row in rows
    )


def proven_kinds(
    address: bytes, rows: Sequence[Transfer], balance: Balance, read_through: int | None
) -> set[Kind]:
    """The kinds that hold no more than these rows.

    `read_through`: the block up to which both kinds were read, if they ever were.
    """
    is_unchanged = None not in (balance.since, read_through) and (balance.since or 0) <= (
        read_through or 0
    )
    if balance.has_skipped_nonce or not (is_unchanged or balance.wei == _net(address, rows)):
        return set()
    # Its nonces show that it had no code until it last sent. It may have been given some since.
    is_recent = any(row.timestamp >= _DELEGATION_TIME for row in rows)
    return {Kind.NORMAL} if is_recent and balance.wei >= _EMPTIED else {Kind.NORMAL, Kind.INTERNAL}


def _net(address: bytes, rows: Sequence[Transfer]) -> int:
    net = 0
    for row in rows:
        value = 0 if row.failed else row.value
        if row.receiver == address:
            net += value
        if row.sender == address:
            net -= value + (row.gas_used or 0) * (row.gas_price or 0)
    return net
