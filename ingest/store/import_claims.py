"""Chooses what to store where files differ about a transaction. Their order does not count."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ingest.transfer import Kind, Transfer

_FLOAT_DIGITS = 15
_DUST = 10**12  # the most that an explorer's page shows as 0


class Claim(NamedTuple):
    """What one file says of one transfer."""

    transfer: Transfer
    fingerprint: bytes
    file: int
    import_id: int


def choose(claims: Sequence[Claim]) -> list[Claim]:
    """The claims to store, of all that share a sender and a transaction."""
    # An edge list does not tell a contract's payment from a transaction; another file may.
    calls = {c.transfer.receiver: c.file for c in claims if c.transfer.kind is Kind.INTERNAL}
    transactions, others = [], defaultdict(list)
    for claim in claims:
        said = claim.transfer
        if said.kind is not Kind.NORMAL:
            others[said.kind, said.receiver, said.asset].append(claim)
        elif _details(claim)[0] or calls.get(said.receiver, claim.file) == claim.file:
            transactions.append(claim)
    chosen = [_transaction(transactions)] if transactions else []
    for rivals in others.values():
        standing = sorted(_standing(rivals, rescaled=True), key=_details)
        chosen += {claim.fingerprint: claim for claim in standing}.values()
    return chosen


def _transaction(claims: list[Claim]) -> Claim:
    """Files with no column for it call every transaction a success, so a failure is believed."""
    standing = _standing([c for c in claims if c.transfer.failed] or claims, rescaled=False)
    best = max(
        standing,
        key=lambda c: (c.transfer.gas_used is not None, c.import_id, c.transfer.value, _details(c)),
    ).transfer
    agreeing = (
        c
        for c in standing
        if (c.transfer.value, c.transfer.receiver) == (best.value, best.receiver)
    )
    return max(agreeing, key=_details)


def _standing(claims: list[Claim], rescaled: bool) -> list[Claim]:
    """Drops each claim whose amount another file gives more exactly.

    With `rescaled`, also each whose digits a later import gives in another unit.
    """
    amounts: dict[tuple[int, int], Counter[int]] = defaultdict(Counter)
    for claim in claims:
        amounts[claim.import_id, claim.file][claim.transfer.value] += 1

    def is_outdone(claim: Claim) -> bool:
        value, own = claim.transfer.value, amounts[claim.import_id, claim.file]
        return any(
            _is_rounding(value, other)
            or (rescaled and import_id > claim.import_id and _digits(value) == _digits(other))
            for (import_id, _), theirs in amounts.items()
            if theirs[value] <= claim.transfer.repeat
            for other in theirs.keys() - own.keys()
        )

    return [claim for claim in claims if not is_outdone(claim)] or claims


def _is_rounding(value: int, exact: int) -> bool:
    if not value:
        return exact < _DUST
    kept, error = len(_digits(value)), abs(value - exact)
    last_place: int = 10 ** (len(str(value)) - min(kept, _FLOAT_DIGITS))
    return kept < len(_digits(exact)) and error < last_place and 2 * error <= value


def _digits(value: int) -> str:
    return str(value).rstrip("0")


def _details(claim: Claim) -> tuple[int, bool, str]:
    """Ranks claims that agree: by what else they know, then by a time that kept its seconds."""
    said = claim.transfer
    extras = (said.tx_index, said.gas_used, said.gas_price, said.nonce, said.has_calldata)
    return len(extras) - extras.count(None), said.timestamp % 60 > 0, repr(said)
