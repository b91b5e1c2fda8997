"""What a receipt tells of a transaction, besides its transfers."""

from collections.abc import Sequence

from ingest.address import from_hex
from ingest.mined import MinedTransaction
from ingest.providers.node.replies import Log
from ingest.transfer import Transfer

_USER_OPERATION = "0x49628fd1471006c1482da88028e9ce4dbb080b815c9b0344d39e5a8e6ec1419f"


def mined_transaction(
    transfers: list[Transfer], logs: Sequence[Log], builder: bytes | None
) -> MinedTransaction:
    """The first transfer is the transaction itself."""
    operations = [
        (from_hex(log.address, 20), from_hex(log.topics[2], 32)[12:])
        for log in logs
        if len(log.topics) == 4 and log.topics[0] == _USER_OPERATION
    ]
    return MinedTransaction(transfers, builder, operations)
