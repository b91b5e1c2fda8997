"""What a node's error means. Vendors reuse codes for unrelated things, so the text decides."""

import re

from ingest.errors import (
    MissingHistoryError,
    ProviderDownError,
    ProviderError,
    QuotaSpentError,
    ThrottledError,
    TooLargeError,
    TransientError,
)
from ingest.store.allowance import next_reset

UNKNOWN_METHOD = -32601
INTERNAL_ERROR = -32603


class RefusedError(ProviderError):
    """The node understood the call, and will give the same refusal again."""


class RevertedError(RefusedError):
    """A called contract failed."""


class BatchLimitError(TooLargeError):
    """The node takes fewer calls in one request."""


class RangeLimitError(TooLargeError):
    """The node takes fewer blocks in one query, whatever they hold."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        stated = _STATED_RANGE.search(message.lower())
        self.stated_limit = int(stated[1].replace(",", "")) if stated else None


class TooSlowError(TransientError):
    """The node ran out of time. Where the work can be split, that is the better cure."""


_STATED_RANGE = re.compile(
    r"(?:limit of|up to a|limited to(?: a)?|range|filter:) (\d[\d,]{0,11})\b(?! exceeds)"
)
_QUOTA = re.compile("daily request count|daily .{0,20}(limit|quota)")
_REVERT = re.compile("revert|invalid opcode|invalid jump|out of gas|evm error|vm execution error")

# The first match wins.
_MEANINGS: list[tuple[re.Pattern[str], type[ProviderError]]] = [
    (re.compile(pattern), meaning)
    for pattern, meaning in (
        ("rate.?limit|rate exceeded|too many requests|per second|/second", ThrottledError),
        ("batch", BatchLimitError),
        ("(finalized|safe) block not found", RefusedError),
        (
            "pruned|missing trie node|historical state|no state available|archive|not traceable",
            MissingHistoryError,
        ),
        (
            "beyond current head|(header|block|resource|transaction).* not found|unknown block",
            TransientError,
        ),
        ("response.{0,12}(size|too large|too big)|results|too many logs", TooLargeError),
        ("range", RangeLimitError),
        ("timed out|timeout|deadline", TooSlowError),
        ("method|unimplemented|not (available|supported|allowed)", RefusedError),
        ("invalid (api.?key|project id)|authenticated|unauthorized|monthly", ProviderDownError),
        ("try again|busy|unavailable|internal|upstream", TransientError),
    )
]


def classify(provider: str, code: int | None, message: str) -> ProviderError:
    text = message[:1000].lower()
    if _REVERT.search(text):  # first, since a contract chooses the words that follow
        return RevertedError(message)
    if _QUOTA.search(text):
        return QuotaSpentError(provider, next_reset())
    if code != UNKNOWN_METHOD:
        for pattern, meaning in _MEANINGS:
            if pattern.search(text):
                return meaning(message)
    return TransientError(message) if code == INTERNAL_ERROR else RefusedError(message)
