"""Where the trail ends."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from operator import itemgetter

from graphgen.rules.market import Market
from graphgen.rules.marks import Mark
from graphgen.rules.policy import POLICY
from ingest.address import ZERO_ADDRESS, parse_address
from ingest.chains import MAINNET, Chain
from ingest.labels.label import CONTRACTS, StopLabel
from ingest.transfer import ETH, Transfer, is_call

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
        self._block_seconds = chain.block_seconds
        self.infers_deposits, self.infers_vaults = "deposit" in stop_at, "bridge" in stop_at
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

    def exchange(self, address: bytes) -> StopLabel | None:
        return self._exchanges.get(address)

    def is_listed(self, address: bytes) -> bool:
        """As a stop, whatever the marks."""
        return address in self._listed

    def blocks_in(self, seconds: float) -> int:
        return round(seconds / self._block_seconds)

    def deposit(
        self, sent: Sequence[Transfer], received: Sequence[Transfer], market: Market
    ) -> StopLabel | None:
        """By the rule of `flow` and `bfs`, as in etherclust (Victor, 2020).

        All that it sends goes to one exchange, at least once in a prompt sweep.
        """
        if not self.infers_deposits or not sent or sent[0].receiver not in self._exchanges:
            return None
        exchange = self._exchanges[sent[0].receiver]
        if any(self._owner(transfer.receiver) != exchange.owner for transfer in sent):
            return None
        # What the exchange itself pays in is gas for the next sweep.
        paid_in = [t for t in received if self._owner(t.sender) != exchange.owner]
        return deposit_at(exchange) if _has_a_sweep(paid_in, sent, market) else None

    def _owner(self, wallet: bytes) -> str | None:
        return self._exchanges[wallet].owner if wallet in self._exchanges else None


def deposit_at(exchange: StopLabel) -> StopLabel:
    return exchange._replace(kind="deposit", name=f"Deposit address at {exchange.owner} (inferred)")


def is_remainder(sweep: Transfer, units: int, market: Market) -> bool:
    """Whether a sweep may leave so much behind. A token is swept whole."""
    worth = market.rough_worth(sweep, units) if sweep.asset == ETH else None
    return units <= 0 or (worth is not None and worth <= POLICY.sweep_remainder_usd)


def _has_a_sweep(paid_in: Sequence[Transfer], sent: Sequence[Transfer], market: Market) -> bool:
    """Whether it once passed on, promptly, all that had come in since it last sent that asset."""
    moves: dict[tuple[int, bytes], tuple[Transfer, list[int]]] = {}
    for side, transfers in enumerate((paid_in, sent)):
        for row in transfers:
            moves.setdefault((row.block, row.asset), (row, [0, 0]))[1][side] += row.value
    unswept: Counter[bytes] = Counter()
    last_paid: dict[bytes, int] = {}
    for (_, asset), (row, (came, went)) in sorted(moves.items(), key=itemgetter(0)):
        if came:
            unswept[asset] += came
            last_paid[asset] = row.timestamp
        if went and (waiting := unswept.pop(asset, 0)):
            is_prompt = row.timestamp - last_paid[asset] <= POLICY.prompt_sweep_seconds
            if is_prompt and is_remainder(row, waiting - went, market):
                return True
    return False
