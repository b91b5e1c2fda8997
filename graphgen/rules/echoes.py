"""One payment that the chain logs twice: by two contracts over one balance, or as coin and token.

Each party's rows are rewritten alone, and come out alike.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence, Set
from dataclasses import dataclass, field

from msgspec.structs import replace

from ingest.chains import Chain
from ingest.tokens import Token
from ingest.transfer import ETH, Kind, Transfer

Payment = tuple[bytes, bytes, bytes, int]  # a transaction, a sender, a receiver and an amount
Pair = tuple[bytes, bytes]  # of tokens, in order


def without_echoes(
    rows: list[Transfer], chain: Chain, twins: Mapping[bytes, bytes], listed: Container[bytes]
) -> list[Transfer]:
    """`twins` gives, for a token, the one whose log it repeats."""
    if chain.coin_contract:
        rows = _as_coin(rows, chain.coin_contract)
    return _as_one_token(rows, twins, listed) if twins else rows


@dataclass
class Coincidence:
    """Two tokens that have logged the same payment."""

    rows: list[Transfer] = field(default_factory=list)  # one for each such payment
    alone: list[Transfer] = field(default_factory=list)  # later transfers that only one has logged


def coincidences(rows: Sequence[Transfer]) -> dict[Pair, Coincidence]:
    loggers: defaultdict[Payment, dict[bytes, Transfer]] = defaultdict(dict)
    for row in rows:
        if row.asset != ETH:
            loggers[_payment(row)][row.asset] = row
    found: defaultdict[Pair, Coincidence] = defaultdict(Coincidence)
    for own in loggers.values():
        if len(own) == 2:
            found[min(own), max(own)].rows.append(own[min(own)])
    pairs_of = defaultdict(list)
    for pair, coincidence in found.items():
        for token in pair:
            pairs_of[token].append((coincidence, min(row.block for row in coincidence.rows)))
    for row, *others in (own.values() for own in loggers.values()):
        for coincidence, since in () if others else pairs_of.get(row.asset, ()):
            if row.block >= since:
                coincidence.alone.append(row)
    return dict(found)


def twins_among(
    found: Mapping[Pair, Coincidence],
    tokens: Mapping[bytes, Token],
    listed: Container[bytes],
    called: Mapping[bytes, bytes],
    confirmed: Set[tuple[bytes, bytes]],
) -> dict[bytes, bytes]:
    """Equal amounts of two tokens can be sent together, so more must speak for one balance.

    `called` gives the contract that a transaction was addressed to. `confirmed` has each holder and
    token whose balance is what its own rows leave.
    """
    twins: dict[bytes, bytes] = {}
    for pair, coincidence in sorted(found.items()):
        alone = {row.asset for row in coincidence.alone}
        fronts = {called.get(row.tx_hash) for row in coincidence.rows}.intersection(pair)
        # The one to keep is the one that logs every transfer.
        echo, kept = sorted(pair, key=lambda one: (one in alone, one not in fronts, one in listed))
        is_kept_apart = any((row.sender, echo) in confirmed for row in coincidence.alone)
        is_twin = fronts or (_look_alike(*map(tokens.__getitem__, pair)) and not is_kept_apart)
        is_forgeable = echo in listed and kept not in listed
        is_new = twins.keys().isdisjoint(pair) and echo not in twins.values()
        if is_twin and echo not in alone and is_new and not is_forgeable:
            twins[echo] = kept
    return twins


def _look_alike(one: Token, other: Token) -> bool:
    return bool(one.symbol) and (one.symbol, one.decimals) == (other.symbol, other.decimals)


def _as_one_token(
    rows: list[Transfer], twins: Mapping[bytes, bytes], listed: Container[bytes]
) -> list[Transfer]:
    """What only the echo has logged is from before its twin, unless anyone could have forged it."""
    kept = set(twins.values())
    logged = Counter((row.asset, _payment(row)) for row in rows if row.asset in kept)
    found = []
    for row in rows:
        if (twin := twins.get(row.asset)) is None:
            found.append(row)
        elif logged[twin, _payment(row)]:
            logged[twin, _payment(row)] -= 1
        else:
            found.append(replace(row, asset=twin) if row.asset in listed else row)
    return found


def _as_coin(rows: list[Transfer], contract: bytes) -> list[Transfer]:
    """The logged payment stands for its two legs. A withdrawal logs none, and stays as it is."""
    logged = [row for row in rows if row.asset == contract]
    if not logged:
        return rows
    legs = Counter((row.tx_hash, row.sender, contract, row.value) for row in logged)
    legs.update((row.tx_hash, contract, row.receiver, row.value) for row in logged)
    found = []
    for row in rows:
        if row.asset == contract:
            found.append(replace(row, kind=Kind.INTERNAL, asset=ETH))
        elif row.asset == ETH and legs[_payment(row)]:
            legs[_payment(row)] -= 1
            found.append(replace(row, value=0))  # it still says who signed, and what gas cost
        else:
            found.append(row)
    return found


def _payment(row: Transfer) -> Payment:
    return row.tx_hash, row.sender, row.receiver, row.value
