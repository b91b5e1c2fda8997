"""Where the trail ends."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from graphgen.rules.marks import Mark
from graphgen.rules.taint.moves import Move
from ingest.address import ZERO_ADDRESS, parse_address
from ingest.chains import MAINNET, Chain
from ingest.labels.label import CONTRACTS, StopLabel
from ingest.transfer import ETH, Transfer, is_call

# As in etherclust (Victor, 2020).
SWEEP_BLOCKS = 10_000
SWEEP_REMAINDER = 10**16  # wei; a token is swept whole

HUB = StopLabel("hub", "", "")
_ZERO = StopLabel("burn", "Null address", "Null address")


class Stops:
    def __init__(
        self,
        labels: Mapping[bytes, Sequence[StopLabel]],
        stop_at: Collection[str],
        marks: Iterable[Mark] = (),
        chain: Chain = MAINNET,
    ) -> None:
        self._sweep_blocks = chain.blocks_as_long_as(SWEEP_BLOCKS)
        self._infers_deposits = "deposit" in stop_at
        self.by_label = {ZERO_ADDRESS: _ZERO}  # never expanded, whatever the options
        self.followed: set[bytes] = set()  # by a mark, so no list or inference makes them stops
        self._exchanges: dict[bytes, StopLabel] = {}
        for address, own in labels.items():
            for label in reversed(own):
                if label.kind in stop_at:
                    self.by_label[address] = label
                if label.kind == "exchange":
                    self._exchanges[address] = label
        self._listed = set(self.by_label)  # a mark on its wallet unmakes no deposit address
        for mark in marks:
            address = parse_address(mark.address)
            if mark.kind != "follow":
                self.by_label[address] = StopLabel(mark.kind, mark.name, mark.name or mark.address)
            elif address != ZERO_ADDRESS:
                self.followed.add(address)
                self.by_label.pop(address, None)

    def contents(self) -> list[object]:
        """What it has from the lists, in a fixed order."""
        return [
            sorted(self.by_label.items()),
            sorted(self._exchanges.items()),
            sorted(self._listed),
        ]

    def may_run_code(self, row: Transfer) -> bool:
        """A list of contracts is believed over a provider that leaves out gas and calldata."""
        label = self.by_label.get(row.receiver)
        return is_call(row) or (label is not None and label.kind in CONTRACTS)

    def kind(self, address: bytes) -> str | None:
        """By a label or a mark."""
        return self.by_label[address].kind if address in self.by_label else None

    def is_exchange(self, address: bytes) -> bool:
        """By a list, whether or not the trail stops there."""
        return address in self._exchanges

    def sweeper(self, address: bytes, moves: Iterable[Move]) -> StopLabel | None:
        """A deposit address by the rule of `value`, which is wider than `deposit`.

        A sweep may take any time. If it does nothing but sweep, one wallet that no list names may
        be among the exchange's.
        """
        if not self._infers_deposits or address in self.followed:
            return None
        exchange, unlisted, has_swept, only_sweeps = None, None, False, True
        unswept: Counter[bytes] = Counter()
        for move in moves:
            for row in move.received:
                if row.sender not in self._exchanges:  # that is gas for the next sweep
                    unswept[row.asset] += row.value
            for row in move.sent:
                label = self._exchanges.get(row.receiver)
                if label and label.owner == (exchange or label).owner:
                    exchange = label
                elif label or row.receiver in self._listed or unlisted not in (None, row.receiver):
                    return None
                else:
                    unlisted = row.receiver
                waiting = unswept.pop(row.asset, 0)
                is_whole = waiting - row.value <= (SWEEP_REMAINDER if row.asset == ETH else 0)
                if not is_whole:
                    unswept[row.asset] = waiting - row.value
                is_sweep = is_whole and waiting > 0
                has_swept |= is_sweep and label is not None
                only_sweeps &= is_sweep or (label is not None and not waiting)
        if exchange is None or not has_swept or (unlisted and not only_sweeps):
            return None
        return _deposit_at(exchange)

    def deposit(self, sent: Sequence[Transfer], received: Sequence[Transfer]) -> StopLabel | None:
        """An address is one if all that it sends goes to one exchange, at least once in a sweep."""
        if not self._infers_deposits or not sent or sent[0].receiver not in self._exchanges:
            return None
        exchange = self._exchanges[sent[0].receiver]
        if any(self._owner(transfer.receiver) != exchange.owner for transfer in sent):
            return None
        # What the exchange itself pays in is gas for the next sweep.
        paid_in = [t for t in received if self._owner(t.sender) != exchange.owner]
        return _deposit_at(exchange) if _has_a_sweep(paid_in, sent, self._sweep_blocks) else None

    def _owner(self, wallet: bytes) -> str | None:
        return self._exchanges[wallet].owner if wallet in self._exchanges else None


def _deposit_at(exchange: StopLabel) -> StopLabel:
    return exchange._replace(kind="deposit", name=f"Deposit address at {exchange.owner} (inferred)")


def _has_a_sweep(paid_in: Sequence[Transfer], sent: Sequence[Transfer], within: int) -> bool:
    """Whether it once passed on, promptly, all that had come in since it last sent that asset."""
    moves: dict[tuple[int, bytes], list[int]] = {}
    for side, transfers in enumerate((paid_in, sent)):
        for transfer in transfers:
            moves.setdefault((transfer.block, transfer.asset), [0, 0])[side] += transfer.value
    unswept: Counter[bytes] = Counter()
    last_paid: dict[bytes, int] = {}
    for (block, asset), (came, went) in sorted(moves.items()):
        if came:
            unswept[asset] += came
            last_paid[asset] = block
        if went and (waiting := unswept.pop(asset, 0)):
            remainder = SWEEP_REMAINDER if asset == ETH else 0
            if waiting - went <= remainder and block - last_paid[asset] <= within:
                return True
    return False
