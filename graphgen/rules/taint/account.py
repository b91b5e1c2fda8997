"""An address whose history is traced."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

from graphgen.rules.policy import POLICY
from graphgen.rules.taint.amounts import Taint, is_diluted
from graphgen.rules.taint.holdings import Holding
from graphgen.rules.taint.moves import Move
from graphgen.rules.taint.plan import Plan
from graphgen.rules.taint.seeds import TracedSeed
from ingest.labels.label import StopLabel
from ingest.transfer import MAX_BLOCK, Transfer


class NftNeed(IntEnum):
    """Which of an address's NFT transfers are read."""

    NONE = 0
    BOUGHT = 1  # those of the transactions in which it paid
    ALL = 2


class Habits(NamedTuple):
    """What the beginning of a history shows an address to be."""

    is_contract: bool = False
    # Of a wallet that may be a hub. A contract that passes all on holds little, yet is a service.
    usual_usd: float | None = None
    swept_usd: float = 0  # into an exchange's listed wallets, if it is a deposit address
    collects_for: str | None = None  # the exchange, if it is one of its unlisted wallets
    is_vault: bool = False


class History(NamedTuple):
    """What an address's rows say of it, before anything is traced."""

    moves: Iterable[Move]
    plan: Plan | None = None
    deposit: StopLabel | None = None  # if it looks like an exchange's deposit address
    has_tokens: bool = True  # if not, it shows only token transfers that came with the coin's
    is_cut: bool = False  # later blocks are left out
    is_all_there_is: bool = False  # it falls short, and no more of it can be had now
    may_be_hub: bool = False  # by the number of its transactions
    last_block: int = MAX_BLOCK  # of its last move
    from_mixers: Sequence[Transfer] = ()
    is_hub: bool = False  # from its first move on, whatever traced value reaches it
    is_run_by_others: bool = False  # so coin may have passed through it, whatever its balance
    profile: Habits = Habits()
    doubted_tokens: frozenset[bytes] = frozenset()  # whose logs say that it sent them, unproven
    nfts: NftNeed = NftNeed.NONE


class Account:
    """Its state in one run through the chain."""

    __slots__ = (
        "address",
        "block",
        "closed_at",
        "foreign_moves",
        "foreign_payments",
        "has_passed_on",
        "history",
        "holdings",
        "inbox",
        "lacks_a_row",
        "opened",
        "received",
        "seed",
    )

    def __init__(self, address: bytes, history: History, seed: TracedSeed | None) -> None:
        self.address, self.history, self.seed = address, history, seed
        self.holdings: dict[bytes, Holding] = {}
        self.inbox: dict[Transfer, tuple[Taint, int]] = {}  # on receipts still to come, with hops
        self.block = -1
        self.received: set[Transfer] | Sequence[Transfer] = ()  # so far in that block
        self.opened: dict[bytes, int] = {}  # by asset: the fewest hops by which traced value came
        self.foreign_moves = 0  # made while it held no undiluted traced value
        self.foreign_payments = 0  # those of them that moved more than dust
        # The block in which it showed itself a hub, after which it is not traced.
        self.closed_at: int | None = -MAX_BLOCK if history.is_hub else None
        self.lacks_a_row = False  # an edge leads to it that its own history does not show
        self.has_passed_on = False  # undiluted traced value

    def holding(self, asset: bytes, new: Callable[[], Holding]) -> Holding:
        held = self.holdings.get(asset)
        if held is None:
            held = self.holdings[asset] = new()
        return held

    def open(self, asset: bytes, hop: int) -> None:
        if hop < self.opened.get(asset, hop + 1):
            self.opened[asset] = hop

    def holds_undiluted(self, move: Move) -> bool:
        """What others do in one asset is no less their business for loot that lies in another."""
        if move.signed:
            for held in self.holdings.values():
                if held.traced and not is_diluted(held.traced, held.total):
                    return True
            return False
        for row in (*move.received, *move.sent):
            own = self.holdings.get(row.asset)
            if own and own.traced and not is_diluted(own.traced, own.total):
                return True
        return False

    @property
    def is_busy(self) -> bool:
        """With other money, so far."""
        return self.foreign_payments >= POLICY.busy_transactions

    @property
    def is_closed(self) -> bool:
        return self.closed_at is not None

    @property
    def is_hub(self) -> bool:
        return self.is_closed and not self.has_passed_on and not self.history.deposit
