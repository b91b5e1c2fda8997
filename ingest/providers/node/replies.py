"""Blocks, receipts and logs as nodes give them, and the transfers in them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from msgspec import Struct, field

from ingest.address import ZERO_ADDRESS, from_hex
from ingest.kinds import TOKEN_EVENTS
from ingest.memo import memo_in
from ingest.token_events import BLOOMS
from ingest.token_events import TRANSFER_TOPIC as TRANSFER_TOPIC
from ingest.transfer import ETH, MAX_BLOCK, PLAIN_GAS, Kind, Transfer

_LARGEST_AMOUNT = 2**256 - 1


class Shape(Struct, rename="camel", gc=False):
    """Only the fields that are used: the decoder skips the rest at little cost."""


class Transaction(Shape):
    hash: str
    sender: str = field(name="from")
    value: str
    gas: str
    to: str | None = None
    gas_price: str | None = None
    block_number: str | None = None
    nonce: str | None = None
    input: str | None = None


class Log(Shape):
    address: str
    topics: list[str]
    data: str
    block_number: str
    block_hash: str
    transaction_hash: str
    transaction_index: str
    block_timestamp: str | int | None = None
    removed: bool | None = None


class Receipt(Shape):
    transaction_hash: str
    transaction_index: str
    block_number: str
    block_hash: str
    gas_used: str
    status: str | None = None  # absent before Byzantium
    effective_gas_price: str | None = None
    contract_address: str | None = None
    logs: list[Log] | None = None
    timestamp: str | int | None = None  # from `ots_*` only


class LoglessReceipt(Receipt):
    """Half the time that a receipt takes to decode goes to its logs."""

    logs: None = field(default=None, name="skipped")


class Block(Shape):
    number: str
    hash: str
    parent_hash: str
    timestamp: str
    logs_bloom: str
    transactions: list[Transaction | str]  # whole, or only their hashes
    miner: str | None = None

    @property
    def height(self) -> int:
        return quantity(self.number, MAX_BLOCK)

    @property
    def time(self) -> int:
        return quantity(self.timestamp)

    @property
    def tx_hashes(self) -> list[str]:
        return [tx if isinstance(tx, str) else tx.hash for tx in self.transactions]

    def may_log(self, topics: Iterable[str]) -> bool:
        bloom = int(self.logs_bloom, 16)
        return any(bloom & BLOOMS[topic] == BLOOMS[topic] for topic in topics)


def quantity(number: str | int, largest: int = 2**63 - 1) -> int:
    """Raises ValueError for what the store's column cannot hold."""
    parsed = int(number, 16) if isinstance(number, str) else number
    if not 0 <= parsed <= largest:
        raise ValueError("a number is out of range")
    return parsed


def amount(number: str) -> int:
    return quantity(number, _LARGEST_AMOUNT) if number != "0x" else 0


def receiver_of(tx: Transaction, receipt: Receipt) -> bytes:
    receiver = tx.to or receipt.contract_address
    return from_hex(receiver, 20) if receiver else ZERO_ADDRESS


def has_failed(tx: Transaction, receipt: Receipt) -> bool | None:
    """None where only a trace can tell.

    Before Byzantium there was no status, but a failure used up all of its gas.
    """
    if receipt.status is not None:
        return quantity(receipt.status) == 0
    return False if quantity(receipt.gas_used) < quantity(tx.gas) else None


def may_have_calls(tx: Transaction, receipt: Receipt) -> bool:
    return quantity(receipt.gas_used) != PLAIN_GAS and not has_failed(tx, receipt)


def normal_transfer(tx: Transaction, receipt: Receipt, timestamp: int, failed: bool) -> Transfer:
    return Transfer(
        quantity(receipt.block_number, MAX_BLOCK),
        timestamp,
        from_hex(tx.hash, 32),
        Kind.NORMAL,
        from_hex(tx.sender, 20),
        receiver_of(tx, receipt),
        ETH,
        value := amount(tx.value),
        failed,
        quantity(receipt.transaction_index, MAX_BLOCK),
        quantity(receipt.gas_used),
        amount(receipt.effective_gas_price or tx.gas_price or "0x0"),
        quantity(tx.nonce) if tx.nonce else None,
        tx.input != "0x" if tx.input else None,
        memo_in(tx.input) if value else None,
    )


def token_transfers(
    logs: Iterable[Log], timestamp: int, kinds: Iterable[Kind] = TOKEN_EVENTS
) -> list[Transfer]:
    """Of logs that share a block, in their order."""
    readers = defaultdict(list)
    for kind in kinds:
        for topic in TOKEN_EVENTS[kind].topics:
            readers[topic].append((kind, TOKEN_EVENTS[kind].movements))
    return [
        Transfer(
            quantity(log.block_number, MAX_BLOCK),
            timestamp,
            from_hex(log.transaction_hash, 32),
            kind,
            *movement,
            tx_index=quantity(log.transaction_index, MAX_BLOCK),
        )
        for log in logs
        if log.topics and log.topics[0] in readers and not log.removed
        for kind, movements in readers[log.topics[0]]
        for movement in movements(from_hex(log.address, 20), log.topics, log.data)
    ]


def any_of(topics: Collection[str]) -> str | list[str]:
    """As a filter of logs takes them."""
    return sorted(topics) if len(topics) > 1 else min(topics)
