"""Who transacts in a block: enough to sample accounts, with no receipts and nothing stored."""

from typing import Annotated

from msgspec import Meta, Struct, field

from ingest.address import ADDRESS_PATTERN, parse_address
from ingest.errors import ProviderError

_Address = Annotated[str, Meta(pattern=f"^{ADDRESS_PATTERN.pattern}$")]
_Quantity = Annotated[str, Meta(pattern="^0x[0-9a-fA-F]{1,64}$")]


class BlockEntry(Struct, frozen=True):
    sender: bytes
    nonce: int
    payee: bytes | None  # of a plain payment; None for a call or a creation


class _Transaction(Struct):
    sender: _Address = field(name="from")
    nonce: _Quantity
    value: _Quantity
    to: _Address | None = None
    input: str | None = None


class FullBlock(Struct):
    """The reply to `eth_getBlockByNumber` with whole transactions."""

    transactions: list[_Transaction]


def entries_of(block: FullBlock | None, number: int, provider: str) -> list[BlockEntry]:
    if block is None:
        raise ProviderError(f"{provider} lacks block {number:,}.")
    return [
        BlockEntry(
            parse_address(tx.sender),
            int(tx.nonce, 16),
            parse_address(tx.to) if tx.to and int(tx.value, 16) and tx.input == "0x" else None,
        )
        for tx in block.transactions
    ]
