"""One whole transaction, as it is looked up by its hash."""

from msgspec import Struct

from ingest.transfer import Transfer


class MinedTransaction(Struct, frozen=True):
    transfers: list[Transfer]
    builder: bytes | None = None  # whom its block pays, where that is known
    # Of an ERC-4337 bundle: each operation's entry point and account.
    operations: list[tuple[bytes, bytes]] = []
    is_ordered: bool = True  # each kind of transfer is in the order in which it happened
