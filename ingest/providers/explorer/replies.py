"""What an explorer's reply means. Refusals mostly come as HTTP 200, told only by their text."""

import re
from datetime import UTC, datetime
from typing import Annotated, TypeVar

import msgspec

from ingest.errors import (
    ChainRefusedError,
    ProviderDownError,
    ProviderError,
    QuotaSpentError,
    ThrottledError,
    TooLargeError,
    TransientError,
)
from ingest.http.endpoint import raise_for_status
from ingest.http.quota import stated_plan
from ingest.http.transport import Reply, decode_json
from ingest.store.allowance import next_reset

T = TypeVar("T")


class RangeTooHeavyError(TooLargeError):
    """The explorer's query timed out; a narrower range of blocks may not."""


class UnprocessedError(ProviderError):
    """Blockscout has yet to trace some block of the range, whatever the address."""


class UnknownActionError(ProviderError):
    """This explorer has no such module or action."""


class _Envelope(msgspec.Struct):
    status: str | int | None = None
    message: str | None = None
    result: msgspec.Raw = msgspec.Raw(b"")
    error: msgspec.Raw = msgspec.Raw(b"")


_ALWAYS_SERVED_ROWS = 5_000  # Routescan can fail on a longer page of a busy address
_NONE_FOUND = re.compile(r"no ((internal )?transactions|token transfers|records) found")
_REVERTED = re.compile(rb'"error".*(revert|invalid (opcode|jump))', re.DOTALL | re.IGNORECASE)
_HexBytes = Annotated[str, msgspec.Meta(pattern="^0x([0-9a-fA-F]{2})*$")]
_DAY_SPENT = re.compile(r"max daily rate limit|community free api limit")
_RESET_TIME = re.compile(r"resets (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)")
# The first match wins. One throttle text also says "API Key".
_REFUSALS: tuple[tuple[str, type[ProviderError]], ...] = (
    ("rate limit|too many requests", ThrottledError),
    ("not yet been processed", UnprocessedError),
    ("query timeout", RangeTooHeavyError),
    ("not supported for this chain|(chain|network) not supported", ChainRefusedError),
    ("featured chain|chainid parameter", ChainRefusedError),
    ("api key|unauthorized|deprecated v1", ProviderDownError),
    ("invalid (action|module)|unknown (action|module)", UnknownActionError),
    ("api pro endpoint|error! |invalid |result window|block not found", ProviderError),
)


def read_result(reply: Reply, shape: type[T], provider: str) -> T:
    """The reply's `result`, or the error that it stands for."""
    try:
        envelope = decode_json(reply.body, _Envelope)
    except TransientError:
        if reply.status == 429 and _header_says_day_is_spent(reply):
            raise QuotaSpentError(provider, _reset_time("", reply)) from None
        raise_for_status(reply)
        raise
    status = str(envelope.status)
    is_proxied = envelope.status is None and bytes(envelope.error) in (b"", b"null")
    if reply.status == 200 and len(envelope.result) and (status == "1" or is_proxied):
        return decode_json(envelope.result, shape)

    message, result = envelope.message or "", bytes(envelope.result)[:300].decode(errors="replace")
    if status == "0" and result == "[]" and _NONE_FOUND.fullmatch(message.lower()):
        return decode_json(envelope.result, shape)

    error = bytes(envelope.error)[:300].decode(errors="replace")
    parts = (message, result.strip('"') if status != "2" else "", error.strip('"'))
    reason = ": ".join(part for part in parts if part not in ("", "NOTOK", "null", "[]"))
    words = reason.lower()
    if _DAY_SPENT.search(words) or _header_says_day_is_spent(reply):
        raise QuotaSpentError(provider, _reset_time(words, reply))
    for pattern, refusal in _REFUSALS:
        if re.search(pattern, words):
            raise refusal(reason)
    raise_for_status(reply)
    raise TransientError(reason or "the reply holds no result")


def read_page(reply: Reply, shape: type[T], provider: str, size: int) -> T:
    if reply.status == 502 and size > _ALWAYS_SERVED_ROWS:
        raise TooLargeError("HTTP 502")
    return read_result(reply, shape, provider)


def read_extra(reply: Reply, shape: type[T], provider: str) -> T:
    """For an action that may be lacking: an answer to another question is not tried again."""
    if reply.status in (400, 404, 405, 501):
        raise UnknownActionError(f"HTTP {reply.status}")
    try:
        return msgspec.convert(read_result(reply, object, provider), shape)
    except msgspec.ValidationError:
        raise UnknownActionError("the reply is of another action") from None


def read_returned(reply: Reply, provider: str) -> bytes:
    """Of `eth_call`. A contract's revert is an answer, and the same the next time."""
    if reply.status == 200 and _REVERTED.search(reply.body[:1000]):
        return b""
    return bytes.fromhex(read_extra(reply, _HexBytes, provider)[2:])


def _header_says_day_is_spent(reply: Reply) -> bool:
    remaining = ("x-ratelimit-rpd-remaining", "x-credits-remaining")  # Routescan, Blockscout
    return any(reply.headers.get(name) == "0" for name in remaining)


def _reset_time(words: str, reply: Reply) -> datetime:
    if stated := _RESET_TIME.search(words):
        return datetime.fromisoformat(stated[1]).replace(tzinfo=UTC)
    return stated_plan(reply.headers).resets_at or next_reset()
