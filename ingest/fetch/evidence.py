"""Weighs a history against what the chain says of its account. No I/O.

A history is doubted only where a row is known to be missing. Rewards, withdrawals and
self-destructs add ETH with no row, and blob and L1 fees take some, so a balance proves little by
being off. An EIP-7702 authorisation uses up a nonce, and so does a contract's creation.
"""

from dataclasses import dataclass
from decimal import Decimal

from ingest.l1_fees import fits_l1_fees
from ingest.store.coverage import Tip
from ingest.store.tallies import FIRST_AUTHORISATION_TIME, Tally
from ingest.store.verdicts import Basis, State, Verdict
from ingest.transfer import Kind

_MOST_UNLISTED_FEE = 10**16  # in wei, for each transaction


@dataclass(frozen=True)
class HistoryEvidence:
    """None stands for what was not asked, or what no provider tells."""

    tally: Tally
    first: int  # the range of blocks that is tallied
    last: int
    tip: Tip
    balance: int | None = None
    count: int | None = None  # of the nonces that the account has used
    has_code: bool | None = None
    has_l1_fees: bool = False
    outdated_net: int | None = None  # what its rows came to before its balance moved without them

    @property
    def can_be_weighed(self) -> bool:
        return Kind.NORMAL in self.tally.kinds and not self.tally.is_imported

    @property
    def is_whole(self) -> bool:
        return self.can_be_weighed and (self.first, self.last) == (0, self.tip.number)

    @property
    def basis(self) -> Basis:
        tally, place = self.tally, (self.first, self.last, self.tip.hash)
        return Basis(*place, self.is_whole, tally.rows, tally.omissions, tally.net, self.balance)

    @property
    def surplus(self) -> int | None:
        """What it holds beyond what its rows, and a rollup's fees, explain."""
        tally = self.tally
        if not self.is_whole or self.balance is None:
            return None
        surplus = self.balance - tally.net
        may_be_fees = self.has_l1_fees and tally.net != self.outdated_net
        is_fees = may_be_fees and fits_l1_fees(surplus, tally.sent, tally.received, tally.deposited)
        return 0 if is_fees else surplus

    @property
    def is_blank(self) -> bool:
        """An empty list adds up to an emptied account, so then the balance proves nothing."""
        return self.is_whole and not self.tally.rows

    @property
    def needs_count(self) -> bool:
        return bool(self.surplus or self.is_blank or self._skipped_nonces) or (
            self.is_whole and self.balance is None
        )

    @property
    def needs_code(self) -> bool:
        return bool(self._unseen_nonces or self._is_short_of_calls)

    @property
    def oddly_empty_kinds(self) -> set[Kind]:
        """Lists that came back empty, though something suggests that they are not."""
        tally, kinds = self.tally, set()
        if self.is_blank and (self.balance or self.count is None):
            return set(tally.kinds)
        if tally.calls and not tally.token_rows:
            kinds.add(Kind.TOKEN)
        if self.surplus and (tally.calls or not tally.sent) and not tally.internal_rows:
            kinds.add(Kind.INTERNAL)
        return kinds & tally.kinds if self.can_be_weighed else set()

    def verdict(self) -> Verdict:
        tally, surplus = self.tally, self.surplus
        if self._lacks_transactions:
            unseen = self._unseen_nonces
            return Verdict(
                State.DOUBTED,
                f"Its nonces show {tally.sent + unseen:,} sent transactions, "
                f"but {tally.sent:,} are listed.",
            )
        if self.has_code and self._is_short_of_calls:
            return Verdict(State.DOUBTED, self._difference)
        if surplus == 0 and not (self.is_blank and self.count is None):
            but = "" if self.balance == tally.net else ", with the unlisted fees of a rollup"
            return Verdict(State.CHECKED, f"Its rows and fees add up to its balance{but}.")
        if self.is_whole and self.count == tally.sent and tally.nonces in (0, tally.sent):
            listed = "Every transaction that it sent is listed."
            return Verdict(State.PARTLY_CHECKED, f"{listed} {self._difference}")
        if tally.is_imported:
            return Verdict(State.UNCHECKED, "It comes from a file.")
        if not self.is_whole:
            return Verdict(State.UNCHECKED, "Only some of its blocks or kinds were read.")
        return Verdict(State.UNCHECKED, f"Its nonces prove nothing. {self._difference}")

    @property
    def _difference(self) -> str:
        if (surplus := self.surplus) is None:
            return "Its balance is not known."
        coins = f"{Decimal(abs(surplus)).scaleb(-18).normalize():f}"
        return (
            f"Its balance is {coins} {'above' if surplus >= 0 else 'below'} what its rows explain."
        )

    @property
    def _first_nonce(self) -> int:
        return self.tally.lowest_nonce or 0 if self.first else 0

    @property
    def _skipped_nonces(self) -> int:
        """Those below the highest one listed. Rows that lack nonces, or repeat them, show none."""
        tally = self.tally
        if not self.can_be_weighed or tally.highest_nonce is None or tally.nonces != tally.sent:
            return 0
        return tally.highest_nonce - self._first_nonce + 1 - tally.sent

    @property
    def _unseen_nonces(self) -> int:
        if self.count is None or not self.is_whole:
            return self._skipped_nonces
        return max(self.count - self.tally.sent, 0)

    @property
    def _is_short_of_calls(self) -> bool:
        """More has left than fees can explain, and only a contract's calls are left to."""
        deficit = -(self.surplus or 0)
        return Kind.INTERNAL in self.tally.kinds and deficit > self.tally.sent * _MOST_UNLISTED_FEE

    @property
    def _lacks_transactions(self) -> bool:
        tally = self.tally
        if not self._unseen_nonces or self.has_code:
            return False
        if self.count is None:  # a provider that cannot count may number its rows loosely
            is_orderly = (
                tally.lowest_nonce == self._first_nonce and self._skipped_nonces < tally.sent
            )
            if self.surplus == 0 or not (is_orderly or (self.surplus or 0) < 0):
                return False
        if self.tip.timestamp is not None and self.tip.timestamp < FIRST_AUTHORISATION_TIME:
            return True
        early = tally.highest_early_nonce
        if self._skipped_nonces and early and early - self._first_nonce >= tally.early_nonces:
            return True
        # A delegation that was set and cleared again leaves a gap, but costs the account nothing.
        return self.is_whole and (self.surplus != 0 or self.is_blank)
