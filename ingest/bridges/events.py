"""The table of bridges: the events that tell of a departure or a payout, and how each is read.

To add a bridge, add its contracts to `ingest/contracts.csv` and its event here. An event counts
only if a contract of that owner logged it, since any contract can log anything.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from ingest.address import to_hex
from ingest.bridges.destinations import (
    Destination,
    by_cctp_domain,
    by_chain_id,
    by_layerzero_endpoint,
    by_memo,
    destination,
)
from ingest.bridges.payout import Payout
from ingest.bridges.places import Place
from ingest.chains import ARBITRUM, BASE, MAINNET, OPTIMISM, POLYGON
from ingest.memo import LONGEST_MEMO
from ingest.text import clean_text

# An event's arguments by name, with the `chain` that it is on and all of the receipt's `events`.
Fields = SimpleNamespace
_ROLLUPS = {"Optimism": OPTIMISM.id, "Base": BASE.id}
_ROLLUP_MESSENGER = "0x4200000000000000000000000000000000000007"
_ORDER = "(uint64,bytes,uint256,bytes,uint256,uint256,bytes,uint256" + ",bytes" * 6 + ")"
_LIFI_NOT_EVM = "0x11f111f111f111f111f111f111f111f111f111f1"


class DecodedLog(NamedTuple):
    to: Destination
    sender: str | None = None
    amount: int | None = None
    reference: object = None
    with_call: bool = False
    memo: str | None = None


Reading = DecodedLog | Payout | None  # None: it only adds to another event


class BridgeEvent(NamedTuple):
    bridge: str
    declaration: str  # as in Solidity, with a struct as a tuple of types
    read: Callable[[Fields], Reading] = lambda fields: None
    checked: bool = True  # against a real receipt


def _across(e: Fields) -> DecodedLog:
    to = destination(by_chain_id(e.destination), e.recipient)
    sender = to_hex(e.depositor[-20:]) if isinstance(e.depositor, bytes) else e.depositor
    return DecodedLog(to, sender, e.amount, e.id, with_call=bool(e.message))


def _cctp(e: Fields) -> DecodedLog:
    to = destination(by_cctp_domain(e.domain), e.recipient)
    nonce, hook = getattr(e, "nonce", None), getattr(e, "hook", b"")
    return DecodedLog(to, e.depositor, e.amount, nonce, with_call=bool(hook))


def _lifi(e: Fields) -> DecodedLog:
    id, _, _, _, _, receiver, amount, chain, _, _ = e.transfer
    if receiver != _LIFI_NOT_EVM:
        return DecodedLog(destination(by_chain_id(chain), receiver), None, amount, to_hex(id))
    named = [one for one in e.events if one.event.startswith("BridgeToNonEVM") and one.id == id]
    to = destination(by_chain_id(chain), named[0].to if len(named) == 1 else None)
    return DecodedLog(to, None, amount, to_hex(id))


def _omnichain(bridge: str, prefix: int, checked: bool = True) -> list[BridgeEvent]:
    """A token of LayerZero. Its message has `prefix` bytes, a recipient (32) and an amount (8)."""

    def read(e: Fields) -> DecodedLog:
        if any(e.guid):
            packets = [one.packet[81:] for one in e.events if one.event == "PacketSent"]
            messages = [packet[32 + prefix :] for packet in packets if packet[:32] == e.guid]
        else:  # a seat in a message that many share, after the number of its asset
            rides = [one for one in e.events if one.event == "BusRode"]
            messages = [ride.passenger[2:42] for ride in rides if ride.endpoint == e.endpoint]
        message = messages[0] if len(messages) == 1 else b""
        to = destination(by_layerzero_endpoint(e.endpoint), message[:32])
        guid = to_hex(e.guid) if any(e.guid) else None
        return DecodedLog(to, e.sender, e.amount, guid, with_call=len(message) > 40)

    head = "bytes32 indexed guid, uint32 endpoint, address indexed sender, uint256 amount"
    return [
        BridgeEvent(bridge, f"OFTSent({head}, uint256 received)", read, checked),
        BridgeEvent(bridge, f"OFTReceived({head})", lambda e: Payout(bridge, to_hex(e.guid))),
    ]


def _arbitrum_inbox(e: Fields) -> DecodedLog | None:
    """A plain deposit, or a ticket that pays its target and calls nothing. Both are packed."""
    if len(e.data) == 20 + 32:
        recipient, amount = e.data[:20], int.from_bytes(e.data[20:])
    elif len(e.data) == 9 * 32:
        recipient, amount = e.data[:32], int.from_bytes(e.data[32:64])
    else:
        return None
    return (
        DecodedLog(destination(ARBITRUM.id, recipient), None, amount, e.number) if amount else None
    )


def _arbitrum_router(e: Fields) -> DecodedLog:
    return DecodedLog(
        destination(ARBITRUM.id if e.chain == MAINNET.id else MAINNET.id, e.to), e.sender
    )


def _arbitrum_withdrawal(e: Fields) -> DecodedLog | None:
    to = destination(MAINNET.id, e.to)
    return DecodedLog(to, e.sender, e.amount, e.position, bool(e.data)) if e.amount else None


def _portal(chain: int) -> Callable[[Fields], DecodedLog | None]:
    def read(e: Fields) -> DecodedLog | None:
        minted, paid, call = int.from_bytes(e.data[:32]), int.from_bytes(e.data[32:64]), e.data[73:]
        if not minted or e.to == _ROLLUP_MESSENGER:  # the standard bridge has its own event
            return None
        to = destination(chain, e.to if paid else e.sender)
        return DecodedLog(to, e.sender, minted, with_call=len(call) >= 4)

    return read


def _to(chain: int, recipient: str = "to") -> Callable[[Fields], DecodedLog]:
    return lambda e: DecodedLog(destination(chain, getattr(e, recipient)), e.sender, e.amount)


def _by_memo(bridge: str) -> BridgeEvent:
    def read(e: Fields) -> DecodedLog:
        memo = e.memo.decode(errors="replace")
        to = by_memo(bridge, memo if len(e.memo) <= LONGEST_MEMO else "")
        return DecodedLog(to, amount=e.amount, memo=clean_text(memo, LONGEST_MEMO))

    deposit = "Deposit(address indexed vault, address indexed token, uint256 amount, string memo)"
    return BridgeEvent(bridge, deposit, read, checked=False)


def _debridge(e: Fields) -> DecodedLog:
    order: tuple[Any, ...] = e.order
    to = destination(by_chain_id(order[5]), order[8])
    return DecodedLog(to, to_hex(order[1][-20:]), order[4], to_hex(e.id), with_call=bool(order[13]))


def _across_deposit(name: str, address: str, id: str) -> str:
    return (
        f"{name}({address} token, {address} outputToken, uint256 amount, uint256 outputAmount, "
        f"uint256 indexed destination, {id} indexed id, uint32 quotedAt, uint32 deadline, "
        f"uint32 exclusiveUntil, {address} indexed depositor, {address} recipient, "
        f"{address} relayer, bytes message)"
    )


def _across_fill(name: str, address: str, id: str, message: str) -> BridgeEvent:
    declaration = (
        f"{name}({address} token, {address} outputToken, uint256 amount, uint256 outputAmount, "
        f"uint256 repaidOn, uint256 indexed origin, {id} indexed id, uint32 deadline, "
        f"uint32 exclusiveUntil, {address} exclusive, {address} indexed relayer, "
        f"{address} depositor, {address} recipient, {message} message, "
        f"({address},{message},uint256,uint8) execution)"
    )
    return BridgeEvent("Across", declaration, lambda e: _payout("Across", e.id, e.origin))


def _payout(bridge: str, reference: object, origin: Place) -> Payout | None:
    is_id = isinstance(origin, int) and origin == by_chain_id(origin)
    return Payout(bridge, str(reference), int(origin)) if is_id else None


def _rollup(bridge: str, chain: int) -> list[BridgeEvent]:
    rest = "uint256 amount, bytes data)"
    token = f"(address indexed l1, address indexed l2, address indexed sender, address to, {rest}"
    ends = "(address indexed sender, address indexed to"
    portal = f"TransactionDeposited{ends}, uint256 indexed version, bytes data)"
    return [
        BridgeEvent(bridge, f"ETHDepositInitiated{ends}, {rest}", _to(chain)),
        BridgeEvent(bridge, f"ERC20DepositInitiated{token}", _to(chain)),
        BridgeEvent(bridge, f"WithdrawalInitiated{token}", _to(MAINNET.id)),
        BridgeEvent(bridge, portal, _portal(chain)),
    ]


EVENTS = (
    BridgeEvent("Across", _across_deposit("FundsDeposited", "bytes32", "uint256"), _across),
    BridgeEvent("Across", _across_deposit("V3FundsDeposited", "address", "uint32"), _across, False),
    BridgeEvent(
        "Across",
        "FundsDeposited(uint256 amount, uint256 origin, uint256 indexed destination, int64 fee, "
        "uint32 indexed id, uint32 quotedAt, address token, address recipient, "
        "address indexed depositor, bytes message)",
        _across,
    ),
    _across_fill("FilledRelay", "bytes32", "uint256", "bytes32"),
    _across_fill("FilledV3Relay", "address", "uint32", "bytes"),
    BridgeEvent(
        "Circle CCTP",
        "MessageReceived(address indexed caller, uint32 domain, uint64 indexed nonce, "
        "bytes32 sender, bytes body)",
        lambda e: _payout("Circle CCTP", e.nonce, by_cctp_domain(e.domain)),
    ),
    BridgeEvent(
        "Circle CCTP",
        "DepositForBurn(uint64 indexed nonce, address indexed token, uint256 amount, "
        "address indexed depositor, bytes32 recipient, uint32 domain, bytes32 messenger, "
        "bytes32 caller)",
        _cctp,
    ),
    BridgeEvent(
        "Circle CCTP",
        "DepositForBurn(address indexed token, uint256 amount, address indexed depositor, "
        "bytes32 recipient, uint32 domain, bytes32 messenger, bytes32 caller, uint256 fee, "
        "uint32 indexed finality, bytes hook)",
        _cctp,
        checked=False,
    ),
    BridgeEvent(
        "LI.FI",
        "LiFiTransferStarted("
        "(bytes32,string,string,address,address,address,uint256,uint256,bool,bool) transfer)",
        _lifi,
    ),
    BridgeEvent(
        "LI.FI", "BridgeToNonEVMChain(bytes32 indexed id, uint256 indexed place, bytes to)"
    ),
    BridgeEvent(
        "LI.FI", "BridgeToNonEVMChainBytes32(bytes32 indexed id, uint256 indexed place, bytes32 to)"
    ),
    BridgeEvent(
        "Socket",
        "SocketBridge(uint256 amount, address token, uint256 destination, bytes32 bridge, "
        "address sender, address to, bytes32 metadata)",
        lambda e: DecodedLog(destination(by_chain_id(e.destination), e.to), e.sender, e.amount),
    ),
    BridgeEvent(
        "WOOFi",
        "WOOFiCrossSwapOnSrcChain(uint32 endpoint, bytes32 indexed guid, address indexed sender, "
        "address indexed to, address token, uint256 amount, address bridged, uint256 least, "
        "uint256 sent, uint8 swap, uint256 fee)",
        lambda e: DecodedLog(
            destination(by_layerzero_endpoint(e.endpoint), e.to), e.sender, e.amount
        ),
    ),
    *_omnichain("Stargate", 3),
    *_omnichain("USDT0", 0, checked=False),
    BridgeEvent(
        "Stargate", "BusRode(uint32 endpoint, uint72 ticket, uint80 fare, bytes passenger)"
    ),
    BridgeEvent("LayerZero", "PacketSent(bytes packet, bytes options, address library)"),
    BridgeEvent(
        "Arbitrum", "InboxMessageDelivered(uint256 indexed number, bytes data)", _arbitrum_inbox
    ),
    BridgeEvent(
        "Arbitrum",
        "TransferRouted(address indexed token, address indexed sender, address indexed to, "
        "address gateway)",
        _arbitrum_router,
    ),
    BridgeEvent(
        "Arbitrum",
        "L2ToL1Tx(address sender, address indexed to, uint256 indexed hash, "
        "uint256 indexed position, uint256 block, uint256 l1Block, uint256 time, uint256 amount, "
        "bytes data)",
        _arbitrum_withdrawal,
    ),
    *(event for bridge, chain in _ROLLUPS.items() for event in _rollup(bridge, chain)),
    BridgeEvent(
        "Polygon",
        "LockedEther(address indexed sender, address indexed to, uint256 amount)",
        _to(POLYGON.id),
    ),
    BridgeEvent(
        "Polygon",
        "LockedERC20(address indexed sender, address indexed to, address indexed token, "
        "uint256 amount)",
        _to(POLYGON.id),
    ),
    BridgeEvent(
        "Polygon",
        "NewDepositBlock(address indexed to, address indexed token, uint256 amount, uint256 id)",
        lambda e: DecodedLog(destination(POLYGON.id, e.to), amount=e.amount),
    ),
    BridgeEvent(
        "Polygon",
        "Withdraw(address indexed token, address indexed sender, uint256 amount, uint256 before, "
        "uint256 after)",
        _to(MAINNET.id, "sender"),
    ),
    _by_memo("THORChain"),
    _by_memo("Maya"),
    BridgeEvent(
        "deBridge",
        f"FulfilledOrder({_ORDER} order, bytes32 id, address taker, address unlocker)",
        lambda e: Payout("deBridge", to_hex(e.id)),
    ),
    BridgeEvent(
        "deBridge",
        f"CreatedOrder({_ORDER} order, bytes32 id, bytes affiliateFee, uint256 fixedFee, "
        "uint256 percentFee, uint32 referral, bytes metadata)",
        _debridge,
        checked=False,
    ),
)
