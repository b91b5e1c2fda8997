"""Where the trail ends."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from ingest.address import ZERO_ADDRESS
from ingest.labels.label import StopLabel
from ingest.transfer import ETH, Transfer

# As in etherclust (Victor, 2020).
SWEEP_BLOCKS = 10_000
SWEEP_REMAINDER = 10**16  # wei; a token is swept whole

HUB = StopLabel("hub", "", "")
_ZERO = StopLabel("burn", "Null address", "Null address")


class Stops:
    def __init__(self, labels: Mapping[bytes, Sequence[StopLabel]], stop_at: Collection[str]):
        self._infers_deposits = "deposit" in stop_at
        self.by_label = {ZERO_ADDRESS: _ZERO}  # never expanded, whatever the options
        self._exchanges: dict[bytes, str] = {}
        for address, own in labels.items():
            for label in reversed(own):
                if label.kind in stop_at:
                    self.by_label[address] = label
                if label.kind == "exchange":
                    self._exchanges[address] = label.owner

    def deposit(self, sent: Sequence[Transfer], received: Sequence[Transfer]) -> StopLabel | None:
        """An address is one if all that it sends goes to one exchange, at least once in a sweep."""
        if not self._infers_deposits or not sent or sent[0].receiver not in self._exchanges:
            return None
        owner = self._exchanges[sent[0].receiver]
        if any(self._exchanges.get(transfer.receiver) != owner for transfer in sent):
            return None
        # What the exchange itself pays in is gas for the next sweep.
        paid_in = [t for t in received if self._exchanges.get(t.sender) != owner]
        if not _has_a_sweep(paid_in, sent):
            return None
        return StopLabel("deposit", f"Deposit address at {owner} (inferred)", owner)


def _has_a_sweep(paid_in: Sequence[Transfer], sent: Sequence[Transfer]) -> bool:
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
            if waiting - went <= remainder and block - last_paid[asset] <= SWEEP_BLOCKS:
                return True
    return False
