"""Proves by an address's balance that the histories left unread hold nothing of its coin.

Every transaction costs its sender gas, so an unchanged balance means that none was sent, unless
just that sum came in meanwhile. Traced money that does so shows in its payer's history. For the
rest, the main holders are read at every refresh, and all others from time to time.
"""

from collections.abc import Mapping, Sequence
from zlib import crc32

from ingest.chains import Chain
from ingest.l1_fees import fits_l1_fees
from ingest.store.balances import Balance
from ingest.transfer import MAX_BLOCK, Kind, Transfer, is_call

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
    address: bytes,
    rows: Sequence[Transfer],
    balance: Balance,
    read_through: Mapping[Kind, int],
    chain: Chain,
) -> set[Kind]:
    """The kinds that hold no more than these rows.

    `read_through`: the block up to which each kind of the coin was read. It is -1 if that
    never was, and `MAX_BLOCK` if the graph lacks nothing of it.
    """

    def is_unchanged(block: int) -> bool:
        is_old = balance.since is not None and balance.since <= block
        return is_old and all(row.block <= block for row in rows)

    surplus, signed = balance.wei - _net(address, rows), read_through[Kind.NORMAL]
    # Unlisted fees could hide a transaction, so they excuse a balance only if none can be unread.
    has_all_fees = chain.has_l1_fees and (signed == MAX_BLOCK or is_unchanged(signed))
    adds_up = not surplus or (has_all_fees and _fits_l1_fees(address, rows, surplus))
    if balance.has_skipped_nonce or not (adds_up or is_unchanged(min(read_through.values()))):
        return set()
    # Its nonces show that it had no code until it last sent. It may have been given some since.
    is_recent = any(row.timestamp >= _DELEGATION_TIME for row in rows)
    return {Kind.NORMAL} if is_recent and balance.wei >= _EMPTIED else {Kind.NORMAL, Kind.INTERNAL}


def _fits_l1_fees(address: bytes, rows: Sequence[Transfer], surplus: int) -> bool:
    signed = [row for row in rows if row.kind == Kind.NORMAL and row.sender == address]
    received = sum(row.value for row in rows if row.receiver == address and not row.failed)
    deposited = sum(row.value for row in signed if row.receiver == address and row.gas_price == 0)
    return fits_l1_fees(surplus, len(signed), received, deposited)


def _net(address: bytes, rows: Sequence[Transfer]) -> int:
    net = 0
    for row in rows:
        value = 0 if row.failed else row.value
        if row.receiver == address:
            net += value
        if row.sender == address:
            net -= value + (row.gas_used or 0) * (row.gas_price or 0)
    return net
