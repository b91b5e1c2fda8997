"""Traced value: how much of each transfer is the seeds' money, by the haircut rule."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from fractions import Fraction

from graphgen.rules.ordering import transactions, within_transaction
from ingest.tokens import WETH
from ingest.transfer import ETH, Transfer

Holding = tuple[bytes, bytes]  # an address and an asset


class Taint:
    def __init__(
        self,
        seeds: Container[bytes],
        holders: Container[bytes],
        carries: Callable[[Transfer], bool],
        known: Mapping[Transfer, int] | None = None,
    ) -> None:
        """`holders` are the addresses all of whose counting transfers will be traced.

        Traced value passes only over transfers that `carries` accepts. `known` gives it for
        transfers from others than the holders.
        """
        self._seeds, self._holders, self._carries, self._known = seeds, holders, carries, known
        self._held: dict[bytes, tuple[int, int]] = {}  # by address + asset: in all, and traced

    def trace(self, transfers: Iterable[Transfer]) -> Iterator[tuple[Transfer, int]]:
        """Each transfer with its traced part, in the order in which they happened."""
        for rows in transactions(transfers):
            if len(rows) == 1:
                row = rows[0]
                traced = self._send(row)
                self._receive(row.receiver, row.asset, row.value, traced)
                yield row, traced
            else:
                yield from self._trace_transaction(rows)

    def _trace_transaction(self, rows: list[Transfer]) -> Iterator[tuple[Transfer, int]]:
        # For each holder, the traced share of each asset that it sends here; None until it has.
        shares: defaultdict[bytes, dict[bytes, Fraction | None]] = defaultdict(dict)
        refundable: Counter[Holding] = Counter()
        for row in rows:
            if row.sender in self._holders:
                shares[row.sender][row.asset] = None
        for row in within_transaction(rows, lambda row: self._share(row.sender, row.asset) > 0):
            traced = self._send(row)
            if row.sender in shares:
                shares[row.sender][row.asset] = Fraction(traced, row.value)
                refundable[row.sender, row.asset] += traced
            for asset, share in shares.get(row.receiver, {}).items():
                if asset != row.asset:  # a swap
                    share = self._share(row.receiver, asset) if share is None else share
                    traced = max(traced, int(row.value * share))
                elif share:  # a refund, of no more than went out
                    refund = min(int(row.value * share), refundable[row.receiver, asset])
                    refundable[row.receiver, asset] -= refund
                    traced = max(traced, refund)
            self._receive(row.receiver, row.asset, row.value, traced)
            yield row, traced

    def _send(self, transfer: Transfer) -> int:
        # Wrapping and unwrapping log no WETH transfer, so the ETH stands for both sides.
        sender, receiver, value = transfer.sender, transfer.receiver, transfer.value
        if sender == WETH and transfer.asset == ETH and receiver in self._holders:
            return self._spend(receiver, WETH, value)
        if sender not in self._holders:
            return self._known.get(transfer, 0) if self._known else 0
        traced = self._spend(sender, transfer.asset, value)
        if receiver == WETH and transfer.asset == ETH:
            self._receive(sender, WETH, value, traced)
        return traced if traced and self._carries(transfer) else 0

    def _spend(self, address: bytes, asset: bytes, value: int) -> int:
        if address in self._seeds:
            return value
        total, traced = self._held.pop(holding := address + asset, (0, 0))
        if value >= total:  # whatever it sends beyond what was seen to come in is not traced
            return traced
        part = traced * value // total
        self._held[holding] = (total - value, traced - part)
        return part

    def _receive(self, address: bytes, asset: bytes, value: int, traced: int) -> None:
        if address in self._holders:
            total, held_traced = self._held.get(holding := address + asset, (0, 0))
            self._held[holding] = (total + value, held_traced + traced)

    def _share(self, address: bytes, asset: bytes) -> Fraction:
        if address in self._seeds:
            return Fraction(1)
        total, traced = self._held.get(address + asset, (1, 0))
        return Fraction(traced, total)
