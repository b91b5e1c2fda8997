"""A graph's summary, as it is stored and printed."""

from collections.abc import Mapping
from datetime import date, datetime

from msgspec import Struct, field

from ingest.labels.label import SWAPPER


class Amount(Struct, frozen=True):
    asset: str
    symbol: str
    amount: str  # exact, in whole units
    usd: float | None


class Held(Struct, frozen=True):
    address: str
    name: str | None
    usd: float | None
    amounts: list[Amount]
    checked: bool | None = None  # under `value`: whether the chain's balances bear it out


class SoldNft(Struct, frozen=True):
    """A traced NFT that was sold. Its proceeds are traced, and its new owner is not followed."""

    asset: str
    symbol: str
    amount: str
    seller: str
    owner: str
    tx_hash: str


class TheftParty(Struct, frozen=True):
    """What an address gained or lost by a theft, net of what it gave or got back in each asset."""

    address: str
    usd: float | None  # of the day of the theft
    amounts: list[Amount]


class Theft(Struct, frozen=True):
    """A transaction whose hash was given as a seed. Each list has the largest first."""

    tx_hash: str
    signer: str | None
    block: int
    timestamp: int
    thieves: list[TheftParty]
    victims: list[TheftParty]
    passed_over: list[TheftParty] = field(default_factory=list)  # large gainers that are no seeds
    cleared: list[TheftParty] = field(default_factory=list)  # thieves but for the user's mark


class DeadEnd(Struct, frozen=True):
    """Where much of the money ended at no named service, and with no holder."""

    address: str
    outcome: str
    usd: float | None
    reason: str
    command: str  # that goes on from there


class Lead(Struct, frozen=True):
    """Where traced value may have gone on. It adds to no total, and accuses nobody."""

    kind: str  # matching_transfer, mixer_withdrawal, shared_settlement or doubtful_swap
    via: str  # where the trail ended
    target: str
    asset: str
    symbol: str
    amount: str  # that the target received
    usd: float | None  # of the traced value that is in question
    traced_tx_hashes: list[str]
    tx_hashes: list[str]
    grounds: str
    followed: bool  # by a mark, so that it is now part of the trail


class Total(Struct, frozen=True):
    """Amounts are exact decimals, in whole units of the asset."""

    asset: str
    symbol: str
    transfers: int
    amount: str
    traced: str
    traced_usd: float | None = None


class Exit(Struct, frozen=True):
    """What ended at one service: at its wallets, or at its deposit addresses."""

    stop: str
    owner: str
    deposit_addresses: int
    totals: list[Total]
    usd: float | None = None
    business: str | None = None


class Problem(Struct, frozen=True):
    reason: str
    count: int
    addresses: list[str]  # the first few


class Shortfall(Struct, frozen=True):
    """A holder has less of a token than its transfers leave it. Amounts are in whole units."""

    address: str
    asset: str
    symbol: str
    listed: str
    balance: str


class Checks(Struct, frozen=True):
    """How the histories that a graph rests on have fared."""

    checked: int = 0
    unchecked: int = 0
    doubted: int = 0
    unchecked_addresses: list[str] = field(default_factory=list)  # each: the first thousand
    doubted_addresses: list[str] = field(default_factory=list)
    shortfalls: list[Shortfall] = field(default_factory=list)


class UnfollowedToken(Struct, frozen=True):
    address: str
    symbol: str | None
    transfers: int


class BorrowedPrice(Struct, frozen=True, order=True):
    """A day on which an asset goes by the price of the nearest other day."""

    day: date
    asset: str
    symbol: str
    taken_from: date
    refused_usd: float | None  # the day's own price, if it had one that could not be true


class LabelSource(Struct, frozen=True):
    source: str
    addresses: int
    synced_at: datetime | None
    age: str


class Summary(Struct, frozen=True):
    policy: int = 0  # the version of the rules that traced it
    seeds: int = 0
    addresses: int = 0
    edges: int = 0
    incomplete_addresses: int = 0
    by_hop: list[int] = field(default_factory=list)
    by_role: dict[str, int] = field(default_factory=dict)
    # Dollars are those of the day on which the money left a seed, and None where none has a price.
    left_usd: float | None = None
    arrived_usd: float = 0  # from other chains; the outcomes add up to this and `left_usd`
    outcomes: dict[str, float | None] = field(default_factory=dict)  # empty in an old graph
    outcome_amounts: dict[str, list[Amount]] = field(default_factory=dict)
    least_traced_usd: float | None = None  # the least sum followed, under `value`
    unpriced_transfers: int = 0  # of those that left the seeds
    held: list[Held] = field(default_factory=list)  # the largest
    deposited: list[Held] = field(default_factory=list)  # by contract; the largest
    dead_ends: list[DeadEnd] = field(default_factory=list)
    at_seeds: list[Held] = field(default_factory=list)  # what has not left them
    at_seeds_usd: float | None = None
    leads: list[Lead] = field(default_factory=list)
    sent_by_seeds: list[Total] = field(default_factory=list)
    exits: list[Exit] = field(default_factory=list)
    unfollowed_tokens: list[UnfollowedToken] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    label_sources: list[LabelSource] = field(default_factory=list)
    checks: Checks = Checks()
    borrowed_prices: list[BorrowedPrice] = field(default_factory=list)
    thefts: list[Theft] = field(default_factory=list)
    sold_nfts: list[SoldNft] = field(default_factory=list)

    @property
    def has_bridges(self) -> bool:
        """Or burns, by which a token leaves a rollup."""
        return any(one.stop in ("bridge", "burn") for one in self.exits)

    @property
    def has_swappers(self) -> bool:
        return any(one.business == SWAPPER for one in self.exits)

    @property
    def whole_usd(self) -> float | None:
        """What its outcomes add up to."""
        return None if self.left_usd is None else round(self.left_usd + self.arrived_usd, 2)

    def dollars(self, outcome: str) -> float | None:
        return shown_dollars(self.outcomes, self.outcome_amounts, outcome)


def shown_dollars(
    sums: Mapping[str, float | None], amounts: Mapping[str, list[Amount]], outcome: str
) -> float | None:
    """Missing, and not zero, where all that ended so has no price."""
    own = amounts.get(outcome, ())
    return None if own and all(each.usd is None for each in own) else sums.get(outcome)
