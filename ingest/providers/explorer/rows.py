"""Turns the rows of an explorer's lists into transfers."""

import msgspec

from ingest.address import ZERO_ADDRESS, from_hex
from ingest.asset import contract_of, is_nft, nft_key
from ingest.chains import ARBITRUM, NAMED_CHAINS
from ingest.kinds import NFT_KINDS, TOKEN_EVENTS
from ingest.memo import memo_in
from ingest.tokens import NATIVE_TRANSFER_LOGGER, Token
from ingest.transfer import ETH, Kind, Transfer, genesis_transfer

Number = str | int | None

_INTERNAL, _TOKEN = Kind.INTERNAL, Kind.TOKEN  # looking up a member is slow
_MOVING_TYPES = {"call", "create", "create2", "selfdestruct", "self-destruct", "suicide"}
_IDLE_TYPES = {"delegatecall", "staticcall", "callcode", "reward", "stop", "invalid"}
FRAME_TYPES = _MOVING_TYPES | _IDLE_TYPES
# Wrapping these logs no Transfer. Arbitrum's logs a real one, which a node gives too.
_WRAPPED_UNLOGGED = {chain.wrapped_coin for chain in NAMED_CHAINS if chain is not ARBITRUM}
TRANSFER_METHOD = "a9059cbb"
_TRANSFER_METHODS = (TRANSFER_METHOD, "23b872dd")  # and transferFrom


class ExplorerRow(msgspec.Struct, rename="camel", gc=False):
    """The fields that we use, of every action and dialect."""

    block_number: str | int
    time_stamp: Number = None
    hash: str | None = None
    transaction_hash: str | None = None  # Blockscout's internal rows
    sender: str | None = msgspec.field(name="from", default=None)
    to: str | None = None
    contract_address: str | None = None
    value: Number = None
    is_error: Number = None
    transaction_index: Number = None
    gas_used: Number = None
    gas_price: Number = None
    nonce: Number = None
    input: str | None = None
    type: str | None = None
    call_type: str | None = None
    index: Number = None
    method_id: str | None = None
    token_id: Number = msgspec.field(name="tokenID", default=None)
    token_value: Number = None  # of ERC-1155
    token_name: str | None = None
    token_symbol: str | None = None
    token_decimal: Number = None


def number(field: Number, bits: int = 256) -> int:
    """Decimal or hex, where a bare 0x is zero. Raises ValueError on anything else."""
    try:
        parsed = int("" if field is None else field)
    except ValueError:
        if not isinstance(field, str) or not field.startswith("0x"):
            raise
        parsed = int(field[2:] or "0", 16)
    if parsed >> bits:
        raise ValueError(f"{str(parsed)[:20]}… is out of range")
    return parsed


def to_transfer(row: ExplorerRow, kind: Kind) -> Transfer | None:
    """None for a row that stands for no transfer. Raises ValueError for an unreadable one."""
    is_internal, is_token = kind is _INTERNAL, kind in TOKEN_EVENTS
    if is_internal and not _moves_ether(row):
        return None
    if kind is _TOKEN and row.token_id is not None and row.value in (None, ""):
        return None  # an NFT, which a list of its own gives
    has_id = is_token and kind in NFT_KINDS
    value = _copies(row, kind) if has_id else number(row.value)
    timestamp = number(row.time_stamp, 40)
    created = None if is_token else row.contract_address
    receiver = from_hex(named, 20) if (named := row.to or created) else ZERO_ADDRESS
    if row.sender == "GENESIS":
        return genesis_transfer(receiver, value, timestamp)
    sender = from_hex(row.sender or "", 20)
    asset = from_hex(row.contract_address or "", 20) if is_token else ETH
    if has_id:
        asset = nft_key(asset, number(row.token_id))
    elif is_token and (
        asset == NATIVE_TRANSFER_LOGGER
        or (asset in _WRAPPED_UNLOGGED and _is_wrapping(row, sender, receiver))
    ):
        return None
    is_normal = not (is_internal or is_token)
    return Transfer(
        number(row.block_number, 31),
        timestamp,
        from_hex(row.hash or row.transaction_hash or "", 32),
        kind,
        sender,
        receiver,
        asset,
        value,
        row.is_error in ("1", 1),
        None if is_internal else _optional(row.transaction_index, 31),
        _optional(row.gas_used, 63) if is_normal else None,
        _optional(row.gas_price, 256) if is_normal else None,
        _optional(row.nonce, 63) if is_normal else None,
        _has_calldata(row) if is_normal else None,
        memo_in(row.input) if row.input and is_normal and value else None,
    )


def to_token(row: ExplorerRow, asset: bytes) -> Token:
    """One contract can be both a token and a collection, so an NFT says nothing of decimals."""
    decimals = None if is_nft(asset) else _optional(row.token_decimal, 8)
    return Token(contract_of(asset), row.token_symbol, row.token_name, decimals)


def _copies(row: ExplorerRow, kind: Kind) -> int:
    if kind is Kind.ERC721:
        return 1
    return number(row.value if row.token_value is None else row.token_value)


def _optional(field: Number, bits: int) -> int | None:
    if field is None:
        return None
    if isinstance(field, int):
        return None if field >> bits else field
    try:
        return number(field, bits)
    except ValueError:
        return None


def _has_calldata(row: ExplorerRow) -> bool | None:
    """`methodId` is the start of `input`, and some servers give only one of them."""
    if not (row.input or row.method_id):
        return None
    return (row.input or "0x") != "0x" or (row.method_id or "0x") != "0x"


def _moves_ether(row: ExplorerRow) -> bool:
    frame = (row.type or "call").lower()
    if frame == "call":
        frame = (row.call_type or "call").lower()  # Blockscout calls a delegatecall a call
    if frame not in FRAME_TYPES:
        raise ValueError(f"{frame!r} is no known type of internal transaction")
    # Blockscout lists a transaction that creates a contract again, as its own frame 0.
    repeats_the_transaction = frame.startswith("create") and row.index in ("0", 0)
    return frame in _MOVING_TYPES and not repeats_the_transaction


def _is_wrapping(row: ExplorerRow, sender: bytes, receiver: bytes) -> bool:
    """Blockscout makes rows of WETH's Deposit and Withdrawal events; nobody else does."""
    if sender == ZERO_ADDRESS:
        return True
    return receiver == ZERO_ADDRESS and not (row.method_id or "").endswith(_TRANSFER_METHODS)
