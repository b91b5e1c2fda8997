"""What passes through the queue: calls of a `Source`'s methods, and their results. Never a key."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from ingest.block_entries import BlockEntry
from ingest.fetch.source import Capabilities, Examined, Reading, Scan, Suspect
from ingest.mined import MinedTransaction
from ingest.receipt import ReceiptLogs
from ingest.store.coverage import Span, Tip
from ingest.store.token_balances import Stake

# The types of each method's arguments, and of its result.
SIGNATURES: dict[str, tuple[Any, Any]] = {
    "capabilities": (tuple[()], Capabilities),
    "pin": (tuple[Tip | None], Tip),
    "block_near": (tuple[int, Literal["before", "after"]], int),
    "read": (tuple[Span, int, Tip], Reading),
    "scan": (tuple[Scan, Tip], list[str]),
    "block_entries": (tuple[int], list[BlockEntry]),
    "balances": (tuple[Sequence[bytes]], list[int | None]),
    "examine": (tuple[Suspect, Tip], Examined),
    "check_stake": (tuple[Stake, Tip], Examined),
    "learn_tokens": (tuple[Sequence[bytes]], None),
    "receipt": (tuple[bytes, int | None], ReceiptLogs),
    "transaction": (tuple[bytes], MinedTransaction | None),
    "has_code": (tuple[bytes, int], bool | None),
    "call_contract": (tuple[bytes, bytes], bytes | None),
}


class WorkerReply(msgspec.Struct):
    """Of one job: a batch of calls of one method."""

    results: list[msgspec.Raw]
    calls: int
    error: tuple[str, str] | None = None  # a class of `ingest.errors`, and its message
    halted: str | None = None  # the worker can fetch no more, so another should try


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
