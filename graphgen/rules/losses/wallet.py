"""A wallet's history, as what it gave and got in each transaction."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from ingest.address import ZERO_ADDRESS
from ingest.labels.label import StopLabel
from ingest.transfer import ETH, Kind, Transfer

LossKind = Literal["approval", "drainer_call", "swept", "look_alike", "listed_scam"]


class Reputations(NamedTuple):
    scams: Mapping[bytes, list[str]]  # each with the sources that list it
    services: Mapping[bytes, tuple[StopLabel, ...]]
    cleared: Container[bytes]  # by the user's marks


@dataclass
class Dealing:
    """One transaction. Only rows that moved something are in `sent` and `received`."""

    first: Transfer
    root: Transfer | None = None  # the transaction itself, if the wallet signed or received it
    sent: list[Transfer] = field(default_factory=list)
    received: list[Transfer] = field(default_factory=list)
    empty: list[Transfer] = field(default_factory=list)
    is_signed: bool = False
    is_backed: bool = True  # the wallet had been paid what it sent
    left: dict[bytes, int] = field(default_factory=dict)  # of the coin, and of each asset sent

    @property
    def payees(self) -> list[bytes]:
        return list(dict.fromkeys(row.receiver for row in self.sent))


class Suspicion(NamedTuple):
    kind: LossKind
    rows: list[Transfer]  # what the wallet lost, in one transaction
    thief: bytes
    takers: list[bytes]  # who ended with it, and from whom a trace starts
    is_likely: bool  # or else it could be
    grounds: list[str]
    spenders: tuple[bytes, ...] = ()  # who may still have an approval


class WalletHistory:
    def __init__(self, address: bytes, rows: Iterable[Transfer], market: Market) -> None:
        self.address, self.market = address, market
        by_hash: defaultdict[bytes, list[Transfer]] = defaultdict(list)
        for row in rows:
            by_hash[row.tx_hash].append(row)
        self._balances = Counter[bytes]()
        self.dealings = [self._take_in(own) for own in sorted(by_hash.values(), key=_place)]
        self.has_signed = any(one.is_signed for one in self.dealings)
        self.was_paid = any(one.received for one in self.dealings)
        self._handled = {r.asset for one in self.dealings if one.is_signed for r in one.sent}

    @property
    def held_assets(self) -> list[bytes]:
        return [asset for asset, units in self._balances.items() if units > 0]

    def is_believed(self, row: Transfer) -> bool:
        """Any other token may log whatever its maker likes."""
        is_known = row.asset in self.market.listed or row.asset in self._handled
        return row.asset == ETH or is_known or self.market.worth(row) is not None

    def is_dust(self, rows: Iterable[Transfer], usd: float = POLICY.dust_usd) -> bool:
        worths = [self.market.rough_worth(row) for row in rows]
        return None not in worths and sum(filter(None, worths)) < usd

    def got_nothing(self, dealing: Dealing) -> bool:
        """A drainer may pay a few wei, so that a market takes its order for a sale."""
        gave = sum(self.market.rough_worth(row) or 0 for row in dealing.sent)
        is_unpriced = any(self.market.rough_worth(row) is None for row in dealing.sent)
        least = 0.01 if is_unpriced else gave / POLICY.wildest_rate
        return not dealing.received or self.is_dust(dealing.received, least)

    def emptied(self, dealing: Dealing, row: Transfer) -> bool:
        """Whether next to none of the row's asset was left. Of the coin, that may be some gas."""
        left = dealing.left[row.asset]
        return left <= row.value * (POLICY.side_payment_share if row.asset == ETH else 0.001)

    def has_only_gas(self, dealing: Dealing) -> bool:
        """After that transaction."""
        coin = replace(dealing.first, asset=ETH, value=dealing.left[ETH])
        return self.is_dust([coin], POLICY.sweep_remainder_usd)

    def _take_in(self, rows: list[Transfer]) -> Dealing:
        dealing, balances = Dealing(rows[0]), self._balances
        for row in rows:
            if row.kind == Kind.NORMAL:
                dealing.root, dealing.is_signed = row, row.sender == self.address
                balances[ETH] -= dealing.is_signed * (row.gas_used or 0) * (row.gas_price or 0)
            if row.failed or row.sender == row.receiver:
                continue
            if not row.value:
                dealing.empty.append(row)
            elif row.receiver == self.address:
                dealing.received.append(row)
                balances[row.asset] += row.value
            else:
                dealing.sent.append(row)
        for row in dealing.sent:
            dealing.is_backed &= balances[row.asset] >= row.value
            balances[row.asset] = max(balances[row.asset] - row.value, 0)
        dealing.left = {asset: balances[asset] for asset in (ETH, *(r.asset for r in dealing.sent))}
        dealing.sent = [row for row in dealing.sent if row.receiver != ZERO_ADDRESS]
        return dealing


def _place(rows: list[Transfer]) -> tuple[int, int, bytes]:
    """Internal rows have no index, and are mostly receipts, so they come first in their block."""
    return rows[0].block, max(row.tx_index or 0 for row in rows), rows[0].tx_hash
