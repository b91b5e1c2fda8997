"""Which of an account's receipts paid for some of its payments, by the haircut rule. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field

from graphgen.rules.market import Market
from ingest.address import ZERO_ADDRESS
from ingest.transfer import ETH, Kind, Transfer

Claims = dict[Transfer, float]  # dollars that reached the screened address, by what carried them
Worth = Callable[[Transfer], float | None]

_LEAST_GIVEN = 0.5  # of a receipt's worth, for it to be the other half of a swap


@dataclass
class _Movements:
    got: list[Transfer] = field(default_factory=list)
    gave: list[Transfer] = field(default_factory=list)
    gas: int = 0

    @property
    def order(self) -> tuple[int, bool, int]:
        """Not every row has its place in the block, so money arrives there before it leaves."""
        row = (self.gave or self.got)[0]
        return row.block, bool(self.gave), row.tx_index or 0


class Income:
    """Only listed assets count, since any other token can log a transfer in anyone's name."""

    def __init__(
        self,
        address: bytes,
        rows: Iterable[Transfer],
        market: Market,
        worth: Worth,
        flagged: Container[bytes],
    ) -> None:
        self._market, self._worth, self._flagged = market, worth, flagged
        found: defaultdict[bytes, _Movements] = defaultdict(_Movements)
        for row in rows:
            is_wrap = self._asset(row) == ETH and (
                market.wrapped_coin in (row.sender, row.receiver)
                or (row.asset != ETH and ZERO_ADDRESS in (row.sender, row.receiver))
            )
            if market.moves_value(row) and row.asset in market.listed and not is_wrap:
                own = found[row.tx_hash]
                (own.gave if row.sender == address else own.got).append(row)
                if row.sender == address and row.kind == Kind.NORMAL:
                    own.gas = (row.gas_used or 0) * (row.gas_price or 0)
        self._transactions = sorted(found.values(), key=lambda own: own.order)

    def fresh(self) -> list[Transfer]:
        """All that it received, but for what it bought with money that it already had."""
        return [r for own in self._transactions for r in own.got if not self._price_of(r, own)]

    def behind(self, payments: Mapping[Transfer, float]) -> Claims:
        """Shares out what some payments carried among the receipts. The part that no receipt
        explains, such as a validator's rewards, is left out."""
        held: Counter[bytes] = Counter()
        parts = []  # for each row: how much of the balance it was, or how much of it was covered
        for own in self._transactions:
            for row in own.got:
                held[self._asset(row)] += row.value
                parts.append(row.value / held[self._asset(row)])
            for row in own.gave:
                covered = min(held[self._asset(row)], row.value)
                held[self._asset(row)] -= covered
                parts.append(covered / row.value)
            held[ETH] = max(held[ETH] - own.gas, 0)

        on_balance: defaultdict[bytes, float] = defaultdict(float)
        claims: Claims = {}
        for own in reversed(self._transactions):
            covered_parts = {}
            for row in reversed(own.gave):
                covered_parts[row] = parts.pop()
                on_balance[self._asset(row)] += payments.get(row, 0) * covered_parts[row]
            bought: list[tuple[Transfer, float]] = []
            for row in reversed(own.got):
                claim = on_balance[self._asset(row)] * parts.pop()
                on_balance[self._asset(row)] -= claim
                if price := self._price_of(row, own):
                    bought += [(given, claim * share) for given, share in price.items()]
                elif claim:
                    claims[row] = claim
            for given, claim in bought:
                on_balance[self._asset(given)] += claim * covered_parts[given]
        return claims

    def _asset(self, row: Transfer) -> bytes:
        return self._market.unwrapped(row.asset)

    def _price_of(self, receipt: Transfer, own: _Movements) -> dict[Transfer, float]:
        """If the receipt is one half of a swap: what was given for it, each with its share."""
        if not own.gave or receipt.sender in self._flagged:
            return {}
        others = (row for row in own.gave if self._asset(row) != self._asset(receipt))
        given = {row: usd for row in others if (usd := self._worth(row))}
        total = sum(given.values())
        is_swap = total >= _LEAST_GIVEN * (self._worth(receipt) or 0)
        return {row: usd / total for row, usd in given.items()} if is_swap else {}
