"""What a bridge said of money that it paid out, by which that is matched with its departure."""

from typing import NamedTuple

from ingest.bridges.departure import Departure
from ingest.chains import ARBITRUM, Chain
from ingest.transfer import Kind, Transfer

_ARBITRUM_DEPOSIT = b"\x64"  # the type of its transaction


class Payout(NamedTuple):
    bridge: str  # the owner of the contract that logged it
    reference: str
    chain_id: int | None = None  # where the money came from; None if the reference is unique

    def answers(self, departure: Departure, origin: Chain) -> bool:
        is_same = (self.bridge, self.reference) == (departure.bridge, departure.reference)
        return is_same and self.chain_id in (None, origin.id, origin.listed_as)


def is_arbitrum_deposit(row: Transfer, departure: Departure) -> bool:
    """It logs nothing, but its hash is made from the departure's number, so it needs no call."""
    is_numbered = departure.bridge == "Arbitrum" and (departure.reference or "").isdecimal()
    if not is_numbered or departure.chain_id != ARBITRUM.id or row.kind != Kind.NORMAL:
        return False
    import rlp  # slow to import, as keccak is
    from eth_utils.crypto import keccak

    request = int(departure.reference or 0).to_bytes(32)
    fields = [ARBITRUM.id, request, row.sender, row.receiver, row.value]
    return keccak(_ARBITRUM_DEPOSIT + rlp.encode(fields)) == row.tx_hash
