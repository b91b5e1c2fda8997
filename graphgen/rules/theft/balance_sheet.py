"""What each party of one transaction gained and lost by it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from graphgen.rules.market import Market
from graphgen.rules.policy import POLICY
from ingest.address import ZERO_ADDRESS
from ingest.asset import contract_of, is_nft
from ingest.mined import MinedTransaction
from ingest.transfer import ETH, Kind, Transfer


@dataclass(frozen=True)
class Side:
    """All that a party gained, or all that it lost."""

    units: Mapping[bytes, int]  # by asset
    usd: float  # of those that have a price
    unpriced: frozenset[bytes]

    def __bool__(self) -> bool:
        return bool(self.units)

    def is_under(self, usd: float) -> bool:
        return not self.unpriced and self.usd < usd


class BalanceSheet:
    """Net of all that a party passed on or paid back. The wrapped coin counts as the coin."""

    def __init__(self, tx: MinedTransaction, market: Market) -> None:
        self._market, self._time = market, tx.transfers[0]
        self.root = next((row for row in tx.transfers if row.kind == Kind.NORMAL), None)
        moved = (row for row in tx.transfers if row.value and not row.failed)
        rows = _without_wrapping([r for r in moved if r.sender != r.receiver], market)
        self.rows = _without_token_price(rows, market)
        # Such an NFT is a receipt, as for a pool's position. Nobody has lost it.
        self.new_nfts = {r.asset for r in rows if is_nft(r.asset) and r.sender == ZERO_ADDRESS}
        self.entry_points = {entry for entry, _ in tx.operations}
        self.assets = {row.asset for row in self.rows}
        self.tokens = set(map(contract_of, self.assets - {ETH}))
        # Those that paid out a token before they were paid it, as a lender or a pool does.
        self.advanced: set[bytes] = set()
        self.payers: defaultdict[bytes, set[bytes]] = defaultdict(set)
        self._nets: defaultdict[bytes, Counter[bytes]] = defaultdict(Counter)
        for row in self.rows:
            self._nets[row.sender][row.asset] -= row.value
            self._nets[row.receiver][row.asset] += row.value
            self.payers[row.receiver].add(row.sender)
            if not tx.is_ordered or (self._nets[row.sender][row.asset] < 0 and row.asset != ETH):
                self.advanced.add(row.sender)
        self.parties = sorted(self._nets)
        self.gains = {party: self._side(party, 1) for party in self.parties}
        self.losses = {party: self._side(party, -1) for party in self.parties}

    def worth(self, asset: bytes, units: int) -> float | None:
        row = self._time
        priced = Transfer(row.block, row.timestamp, b"", row.kind, b"", b"", asset, units)
        return self._market.worth(priced)

    def form_of(self, party: bytes, asset: bytes) -> bytes:
        """The wrapped coin, if the party's coin came or went mostly as that."""
        wrapped, net = self._market.wrapped_coin, self._nets[party]
        if asset != ETH or abs(net[wrapped]) <= abs(net[ETH]):
            return asset
        return wrapped

    def upstream(self, party: bytes) -> set[bytes]:
        """All from whom a chain of the transaction's transfers leads to it."""
        found, waiting = set[bytes](), [party]
        while waiting:
            new = self.payers[waiting.pop()] - found - {ZERO_ADDRESS}
            found |= new
            waiting += new
        return found

    def total_gain(self, parties: Iterable[bytes], asset: bytes) -> int:
        return sum(self.gains[party].units.get(asset, 0) for party in parties)

    def _side(self, party: bytes, sign: int) -> Side:
        net: Counter[bytes] = Counter()
        for asset, units in self._nets[party].items():
            net[self._market.unwrapped(asset)] += sign * units
        worths = {asset: self.worth(asset, units) for asset, units in sorted((+net).items())}
        unpriced = frozenset(asset for asset, usd in worths.items() if usd is None)
        return Side(+net, sum(filter(None, worths.values())), unpriced)


def _without_token_price(rows: list[Transfer], market: Market) -> list[Transfer]:
    """Drainers have a market hand NFTs over for a wei or so, which makes no trade of it."""
    nfts = [row for row in rows if is_nft(row.asset) and row.sender != ZERO_ADDRESS]
    worths = (market.rough_worth(row) for row in rows if not is_nft(row.asset))
    is_gift = nfts and all(usd is not None and usd < POLICY.nft_sale_usd for usd in worths)
    return nfts if is_gift else rows


def _without_wrapping(rows: Sequence[Transfer], market: Market) -> list[Transfer]:
    """Most wrapped coins log nothing for it, so its coin would be counted a second time."""
    wrapped = market.wrapped_coin

    def is_wrapping(row: Transfer) -> bool:
        ends = (row.sender, row.receiver)
        return (row.asset == ETH and wrapped in ends) or (
            row.asset == wrapped and ZERO_ADDRESS in ends
        )

    return [row for row in rows if not is_wrapping(row)]
