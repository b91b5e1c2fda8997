"""The order that a payer writes for THORChain or Maya, to its router or straight to a vault."""

import re

LONGEST_MEMO = 250  # bytes; a longer one is ignored
# SWAP:ASSET:RECIPIENT:... Its groups are the asset's chain, the sign after that, and the recipient.
SWAP_MEMO = re.compile(
    r"(?:swap|s|=<?):([a-z]+)(?:([./~-])[^:|]*)?(?::([^:/|]*)(?:[:/][^|]*)?)?"
    r"(?:\|.*)?",  # what follows a bar is only passed on
    re.IGNORECASE | re.DOTALL,
)
_PAYOUT_MEMO = re.compile(r"(?:out|refund):[0-9a-f]{64}", re.IGNORECASE)  # a vault's own
_BEGINNINGS = {
    word.encode().hex()
    for start in ("=:", "=<", "s:", "sw", "ou", "re")
    for word in (start, start.upper(), start.title())
}


def memo_in(calldata: str | None) -> str | None:
    """Of a payment whose calldata, in hex, is such a text and no call."""
    if (
        not calldata
        or calldata[2:6].lower() not in _BEGINNINGS
        or len(calldata) > 2 + 2 * LONGEST_MEMO
    ):
        return None
    try:
        text = bytes.fromhex(calldata[2:]).decode("ascii")
    except ValueError:
        return None
    return text if text.isprintable() and (is_order(text) or _PAYOUT_MEMO.fullmatch(text)) else None


def is_order(memo: str | None) -> bool:
    return memo is not None and SWAP_MEMO.fullmatch(memo) is not None
