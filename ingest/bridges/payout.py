"""What a bridge said of money that it paid out, by which that is matched with its departure."""

from typing import NamedTuple

from ingest.address import to_hex
from ingest.bridges.departure import Departure
from ingest.chains import ARBITRUM, MAINNET, Chain
from ingest.contracts import known_contracts
from ingest.transfer import Kind, Transfer

_LOG_PAYOUTS = ("Across", "Circle CCTP", "deBridge", "Stargate", "USDT0")
_CLAIMED_ON_MAINNET = ("Arbitrum", "Base", "Optimism", "Polygon")
_PORTALS = ("Base: Portal", "Optimism: Portal")
_ARBITRUM_DEPOSIT = b"\x64"  # the type of its transaction


class Payout(NamedTuple):
    bridge: str  # the owner of the contract that logged it
    reference: str
    chain_id: int | None = None  # where the money came from; None if the reference is unique

    def answers(self, departure: Departure, origin: Chain) -> bool:
        is_same = (self.bridge, self.reference) == (departure.bridge, departure.reference)
        return is_same and self.chain_id in (None, origin.id, origin.listed_as)


def logs_its_payout(departure: Departure, chain: Chain) -> bool:
    """With the departure's reference, in a contract that is known on that chain."""
    owners = (contract.owner for contract in known_contracts(chain.listed_as).values())
    return departure.bridge in _LOG_PAYOUTS and departure.bridge in owners


def is_claimed(departure: Departure) -> bool:
    """Whether it is paid out only once somebody asks for it, which may be weeks later."""
    is_withdrawal = departure.bridge in _CLAIMED_ON_MAINNET and departure.chain_id == MAINNET.id
    return is_withdrawal or departure.bridge == "Circle CCTP"


def is_minted(row: Transfer, departure: Departure) -> bool:
    """A portal's deposit to its own sender cannot fail, and no transfer pays it out."""
    contract = known_contracts(MAINNET.id).get(row.receiver)
    is_own = departure.sender is not None and departure.recipient == to_hex(departure.sender)
    return is_own and contract is not None and contract.name in _PORTALS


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
