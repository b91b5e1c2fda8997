"""What a receipt tells of a transaction, besides its transfers."""

from collections.abc import Sequence

from msgspec.structs import replace

from ingest.address import from_hex
from ingest.mined import MinedTransaction
from ingest.providers.node.replies import TRANSFER_TOPIC, Log
from ingest.transfer import Kind, Transfer

_USER_OPERATION = "0x49628fd1471006c1482da88028e9ce4dbb080b815c9b0344d39e5a8e6ec1419f"
# The topic that holds the sender, whom the receiver follows: ERC-721, and ERC-1155's two events.
_NFT_SENDER_AT = {
    TRANSFER_TOPIC: 1,
    "0xc3d58168c5ae7397731d063d5bbf3d657854427343f4c083240f7aacaa2d0f62": 2,
    "0x4a39dc06d4c0dbc64b70af90fd698a233a518aa5d07e595d983b8c0526c8f7fb": 2,
}


def mined_transaction(
    transfers: list[Transfer], logs: Sequence[Log], builder: bytes | None
) -> MinedTransaction:
    """The first transfer is the transaction itself."""
    nfts, operations = [], []
    for log in (log for log in logs if len(log.topics) == 4):
        contract, parties = from_hex(log.address, 20), [from_hex(t, 32)[12:] for t in log.topics]
        if log.topics[0] == _USER_OPERATION:
            operations.append((contract, parties[2]))
        elif at := _NFT_SENDER_AT.get(log.topics[0]):
            ends = {"sender": parties[at], "receiver": parties[at + 1]}
            nfts.append(replace(transfers[0], kind=Kind.TOKEN, asset=contract, value=1, **ends))
    return MinedTransaction(transfers, builder, nfts, operations)
