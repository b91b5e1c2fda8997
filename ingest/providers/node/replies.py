"""Blocks, receipts and logs as nodes give them, and the transfers in them."""

from collections.abc import Iterable

from msgspec import Struct, field

from ingest.address import ZERO_ADDRESS, from_hex
from ingest.tokens import NATIVE_TRANSFER_LOGGER
from ingest.transfer import ETH, MAX_BLOCK, PLAIN_GAS, Kind, Transfer

TRANSFER_TOPIC = "0xddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"
TOPIC_PADDING = "0x" + "00" * 12  # what stands before an address in a topic
_TRANSFER_BLOOM = 1 << 1443 | 1 << 1060 | 1 << 481  # the bits that the topic sets in a bloom
_LARGEST_AMOUNT = 2**256 - 1
_DATA_DIGITS = {3: len("0x") + 64, 1: len("0x") + 3 * 64}  # of a `Transfer`, by its topics
# An NFT from before the standard, whose event is that of an early ERC-20 token.
_CRYPTOKITTIES = from_hex("0x06012c8cf97bead5deae237070f9587f8e7a266d", 20)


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

    @property
    def may_log_transfers(self) -> bool:
        return int(self.logs_bloom, 16) & _TRANSFER_BLOOM == _TRANSFER_BLOOM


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
        amount(tx.value),
        failed,
        quantity(receipt.transaction_index, MAX_BLOCK),
        quantity(receipt.gas_used),
        amount(receipt.effective_gas_price or tx.gas_price or "0x0"),
        quantity(tx.nonce) if tx.nonce else None,
        tx.input != "0x" if tx.input else None,
    )


def is_erc20_transfer(log: Log) -> bool:
    """An NFT's event has the same signature, and a fourth topic in place of the amount."""
    return (
        len(log.data) == _DATA_DIGITS.get(len(log.topics))
        and log.topics[0] == TRANSFER_TOPIC
        and (words := _arguments(log))[0].startswith(TOPIC_PADDING)
        and words[1].startswith(TOPIC_PADDING)
        and not log.removed
        and from_hex(log.address, 20) not in (NATIVE_TRANSFER_LOGGER, _CRYPTOKITTIES)
    )


def _arguments(log: Log) -> tuple[str, str, str]:
    """Sender, receiver and amount. Some early tokens index none of them."""
    if len(log.topics) == 3:
        return log.topics[1], log.topics[2], log.data
    return log.data[:66], f"0x{log.data[66:130]}", f"0x{log.data[130:]}"


def token_transfers(logs: Iterable[Log], timestamp: int) -> list[Transfer]:
    """Of logs that share a block."""
    return [
        Transfer(
            quantity(log.block_number, MAX_BLOCK),
            timestamp,
            from_hex(log.transaction_hash, 32),
            Kind.TOKEN,
            from_hex(sender, 32)[12:],
            from_hex(receiver, 32)[12:],
            from_hex(log.address, 20),
            amount(value),
            tx_index=quantity(log.transaction_index, MAX_BLOCK),
        )
        for log in logs
        if is_erc20_transfer(log)
        for sender, receiver, value in [_arguments(log)]
    ]
