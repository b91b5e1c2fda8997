"""The ETH that moved inside transactions, from either style of trace."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, NamedTuple

from msgspec import Meta, field

from ingest.address import ZERO_ADDRESS, from_hex, to_hex
from ingest.errors import ProviderError
from ingest.http.transport import decode_json
from ingest.providers.node.replies import Shape, amount
from ingest.transfer import ETH, Kind, Transfer

CALL_TRACER = {"tracer": "callTracer", "timeout": "60s"}
# DELEGATECALL only repeats its parent's value, and CALLCODE pays the caller itself.
_MOVING_FRAMES = {"CALL", "CREATE", "CREATE2", "SELFDESTRUCT"}


class CoinMove(NamedTuple):
    sender: bytes
    receiver: bytes
    value: int


class Trace(NamedTuple):
    """One transaction: whether it failed, and what moved below its root frame."""

    failed: bool
    moves: list[CoinMove]

    def transfers(self, block: int, timestamp: int, tx_hash: str) -> list[Transfer]:
        return [
            Transfer(
                block, timestamp, from_hex(tx_hash, 32), Kind.INTERNAL, sender, receiver, ETH, value
            )
            for sender, receiver, value in self.moves
        ]


class Frame(Shape):
    """A call, as `callTracer` nests them."""

    type: str
    sender: str | None = field(default=None, name="from")
    to: str | None = None
    value: str | None = None
    error: str | None = None
    calls: "list[Frame] | bytes | None" = None  # bytes: folded, being too deep to decode at once

    @property
    def children(self) -> "list[Frame]":
        calls = self.calls or []
        return decode_json(calls, list[Frame]) if isinstance(calls, bytes) else calls


class TracedTransaction(Shape):
    tx_hash: str | None = None
    result: Frame | None = None
    error: str | None = None


class Action(Shape):
    call_type: str | None = None
    sender: str | None = field(default=None, name="from")
    to: str | None = None
    value: str | None = None
    address: str | None = None  # this and the next two: a self-destruct
    refund_address: str | None = None
    balance: str | None = None


class Created(Shape):
    address: str | None = None


class FlatFrame(Shape):
    """A call, as `trace_*` lists them. A block's reward has no transaction."""

    type: str
    action: Action
    trace_address: tuple[int, ...]
    subtraces: Annotated[int, Meta(ge=0)]
    block_number: int
    block_hash: str
    transaction_hash: str | None = None
    result: Created | None = None
    error: str | None = None

    @property
    def move(self) -> CoinMove | None:
        """What the frame moved, provided that no ancestor failed."""
        action = self.action
        if self.error:
            return None
        if self.type == "create":
            return _move(action.sender, self.result.address if self.result else None, action.value)
        if self.type in ("suicide", "selfdestruct"):
            return _bequest(action.address, action.refund_address, action.balance)
        if self.type == "call" and action.call_type == "call":
            return _move(action.sender, action.to, action.value)
        return None


def nested_trace(root: Frame) -> Trace:
    moves = []
    waiting = [] if root.error else list(reversed(root.children))
    while waiting:
        frame = waiting.pop()
        if frame.error:  # its children were undone too, though they show no error
            continue
        read = _bequest if frame.type == "SELFDESTRUCT" else _move
        if frame.type in _MOVING_FRAMES and (move := read(frame.sender, frame.to, frame.value)):
            moves.append(move)
        waiting.extend(reversed(frame.children))
    return Trace(bool(root.error), moves)


def flat_traces(frames: Iterable[FlatFrame]) -> dict[str, Trace]:
    """By transaction hash. One whose frames are not all there is left out."""
    by_transaction = defaultdict(list)
    for frame in frames:
        if frame.transaction_hash and frame.type != "reward":
            by_transaction[frame.transaction_hash].append(frame)
    return {tx_hash: _flat_trace(own) for tx_hash, own in by_transaction.items() if _is_whole(own)}


def _is_whole(frames: list[FlatFrame]) -> bool:
    if len(frames) != 1 + sum(frame.subtraces for frame in frames):
        return False
    children = {(*frame.trace_address, n) for frame in frames for n in range(frame.subtraces)}
    return {frame.trace_address for frame in frames} == {(), *children}


def _flat_trace(frames: list[FlatFrame]) -> Trace:
    moves = []
    undone: set[tuple[int, ...]] = set()
    for frame in sorted(frames, key=lambda frame: frame.trace_address):
        path = frame.trace_address
        if frame.error or path[:-1] in undone:
            undone.add(path)
        elif path and (move := frame.move):
            moves.append(move)
    return Trace(() in undone, moves)


def _bequest(sender: str | None, heir: str | None, value: str | None) -> CoinMove | None:
    """A self-destruct. revm shows one that moved nothing as an empty frame of the zero address."""
    is_hidden = value is None or (heir is None and amount(value))
    if is_hidden and sender != to_hex(ZERO_ADDRESS):
        raise ProviderError("its tracer hides what a self-destruct pays; update the node")
    return _move(sender, heir, value)


def _move(sender: str | None, receiver: str | None, value: str | None) -> CoinMove | None:
    wei = amount(value) if value else 0
    return CoinMove(from_hex(sender or "", 20), from_hex(receiver or "", 20), wei) if wei else None
